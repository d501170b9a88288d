# The system libraries that marquet links. The installed package runs this file too.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(Snappy REQUIRED)
find_package(ZLIB REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(simdjson REQUIRED)
pkg_check_modules(marquet_core_system REQUIRED IMPORTED_TARGET
  libzstd liblz4 libdeflate libbrotlienc libbrotlidec libhwy libxxhash)
find_library(MARQUET_CCTZ cctz REQUIRED)
set(MARQUET_CORE_DEPENDENCIES
  Threads::Threads fmt::fmt Snappy::snappy ZLIB::ZLIB OpenSSL::Crypto simdjson::simdjson
  PkgConfig::marquet_core_system ${MARQUET_CCTZ})

find_package(CURL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(pugixml REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(FastFloat REQUIRED)
find_library(MARQUET_ROARING roaring REQUIRED)
pkg_check_modules(marquet_system REQUIRED IMPORTED_TARGET uchardet)
set(MARQUET_DEPENDENCIES
  CURL::libcurl SQLite::SQLite3 pugixml::pugixml nlohmann_json::nlohmann_json
  FastFloat::fast_float PkgConfig::marquet_system ${MARQUET_ROARING})
