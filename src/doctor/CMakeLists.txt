ebbkv_layer(doctor findings.cc survey.cc)
target_link_libraries(ebbkv_doctor PUBLIC ebbkv_storage)
