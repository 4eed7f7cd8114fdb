include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/weft")
install(TARGETS weft EXPORT weft-targets)
install(DIRECTORY include/weft TYPE INCLUDE)
install(FILES NOTICE TYPE DOC)
install(EXPORT weft-targets NAMESPACE weft:: DESTINATION "${package_dir}")

get_target_property(weft_library_type weft TYPE)
configure_package_config_file(cmake/weft-config.cmake.in weft-config.cmake
                              INSTALL_DESTINATION "${package_dir}")
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/CudaStandard.cmake
              "${PROJECT_BINARY_DIR}/weft-config.cmake"
              "${PROJECT_BINARY_DIR}/weft-config-version.cmake"
        DESTINATION "${package_dir}")
