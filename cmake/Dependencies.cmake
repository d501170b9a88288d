# The system libraries that marquet links. The installed package runs this file too.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(Snappy REQUIRED)
pkg_check_modules(marquet_core_system REQUIRED IMPORTED_TARGET
  libzstd liblz4 libdeflate libbrotlienc libbrotlidec libhwy libxxhash)
set(MARQUET_CORE_DEPENDENCIES
  Threads::Threads fmt::fmt Snappy::snappy PkgConfig::marquet_core_system)

find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(FastFloat REQUIRED)
set(MARQUET_DEPENDENCIES
  CURL::libcurl OpenSSL::Crypto SQLite::SQLite3 ZLIB::ZLIB pugixml::pugixml simdjson::simdjson
  nlohmann_json::nlohmann_json FastFloat::fast_float)
