# What `./dev build` needs. Linters, test clients and peers are in tools/envs/.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx=14.4
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - mold=2.40
  - rocksdb=11.8.1
  - libabseil=20260526.0
  - xxhash=0.8.3
  - asio=1.36.0
  - cli11=2.7.2
  - spdlog=1.17.0
  - tomlplusplus=3.3.0
  - nlohmann_json=3.12.0
  - cpp-httplib=0.43.2
  - prometheus-cpp=1.3.0
  - libgrpc=1.83.1
  - libprotobuf=7.35.1
  - openssl=3.6.5
  - simdjson=4.6.11
  - liblzma-devel=5.8.3
  - zlib=1.3.2
  - zstd=1.5.7
  - libiconv=1.18
  - librdkafka=2.14.1
  - mariadb-connector-c=3.4.8
  - gtest=1.18.0
