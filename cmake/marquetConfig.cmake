# Gives marquet::marquet and marquet::core. They are static libraries, so what they link must be
# found too.
include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/marquetTargets.cmake)
