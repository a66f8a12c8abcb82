# The scheduler's tests run on a model cluster, and need no storage.
add_executable(scheduler_test placement/model_cluster.cc placement/step_rules.cc
  placement/balance_test.cc placement/convergence_test.cc placement/operator_checks_test.cc
  placement/repair_test.cc placement/split_merge_test.cc)
ebbkv_compile_as_one(scheduler_test)
ebbkv_use_headers(scheduler_test test)
target_include_directories(scheduler_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(scheduler_test PRIVATE ebbkv_scheduler GTest::gmock_main)
add_dependencies(unit_tests scheduler_test)
gtest_discover_tests(scheduler_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
