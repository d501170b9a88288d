#include "marquet/open.hpp"

namespace marquet {

Location::Location(std::string path_or_url, StorageOptions options)
    : path(std::move(path_or_url)), storage(std::move(options)) {}

Location::Location(const char* path_or_url) : path(path_or_url) {}

Location::Location(std::shared_ptr<Source> own_source) : source(std::move(own_source)) {}

}  // namespace marquet
