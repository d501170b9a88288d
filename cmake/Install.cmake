# What `cmake --install` installs. The `library` component is the package for
# `find_package(marquet)`, and the `command` component is the `marquet` program.

if(SKBUILD)
  return()  # A wheel holds only the Python package and the command.
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/marquet)

set_target_properties(marquet_core PROPERTIES EXPORT_NAME core)
install(TARGETS marquet marquet_core EXPORT marquet_targets ARCHIVE COMPONENT library)
install(DIRECTORY include/marquet DESTINATION include COMPONENT library)
install(EXPORT marquet_targets NAMESPACE marquet:: FILE marquetTargets.cmake
  DESTINATION ${package_folder} COMPONENT library)

write_basic_package_version_file(marquetConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(
  FILES cmake/marquetConfig.cmake cmake/Dependencies.cmake
    ${PROJECT_BINARY_DIR}/marquetConfigVersion.cmake
  DESTINATION ${package_folder} COMPONENT library)

if(TARGET marquet_cli)
  install(TARGETS marquet_cli RUNTIME COMPONENT command)
endif()
