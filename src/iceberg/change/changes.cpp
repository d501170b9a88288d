#include "marquet/iceberg/changes.hpp"
