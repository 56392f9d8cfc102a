# What `cmake --install` installs. Each component becomes one .deb.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/wipecast)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX}/.)
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_LIBDIR BASE_DIRECTORY "\${prefix}" OUTPUT_VARIABLE pkgconfig_libdir)
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_INCLUDEDIR BASE_DIRECTORY "\${prefix}" OUTPUT_VARIABLE pkgconfig_includedir)

# Installs the library wipecast_<name>, with the public headers of its folder, as wipecast::<name>.
function(install_library name export)
    get_target_property(folder wipecast_${name} SOURCE_DIR)
    set_target_properties(wipecast_${name} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS wipecast_${name} EXPORT ${export} COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(DIRECTORY ${folder}/include/ TYPE INCLUDE COMPONENT library)
endfunction()

function(install_pkgconfig name)
    configure_file(${name}.pc.in ${name}.pc @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${pkgconfig_dir} COMPONENT library)
endfunction()

function(install_licence package component)
    install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/${package}
        RENAME copyright COMPONENT ${component})
endfunction()

install_library(lib wipecast-targets)
install_library(node wipecast-targets)
if(TARGET wipecast_c)
    set_target_properties(wipecast_c PROPERTIES EXPORT_NAME c)
    install(TARGETS wipecast_c EXPORT wipecast-c-targets LIBRARY COMPONENT runtime NAMELINK_COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/node/c/include/ TYPE INCLUDE COMPONENT library)
    # Apart, so that a C++ user needs no shared library.
    install(EXPORT wipecast-c-targets NAMESPACE wipecast:: DESTINATION ${config_dir} COMPONENT library)
    install_pkgconfig(wipecast-c)
    install_licence(libwipecast1 runtime)
endif()
install(EXPORT wipecast-targets NAMESPACE wipecast:: DESTINATION ${config_dir} COMPONENT library)
write_basic_package_version_file(wipecast-config-version.cmake COMPATIBILITY SameMinorVersion)
configure_file(wipecast-config.cmake.in wipecast-config.cmake @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/wipecast-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/wipecast-config-version.cmake
    DESTINATION ${config_dir} COMPONENT library)
install_pkgconfig(wipecast)
install_licence(libwipecast-dev library)

if(WIPECAST_BUILD_PROGRAMS)
    include(programs.cmake)
    if(PROJECT_IS_TOP_LEVEL)
        include(debian/packages.cmake)
    endif()
endif()
