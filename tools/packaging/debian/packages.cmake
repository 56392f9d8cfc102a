# `cpack` in the build folder makes three .deb files.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Wipecast maintainers" CACHE STRING "The Maintainer field of the .deb files")
set(CPACK_STRIP_FILES ON)
# With DESTDIR the install rules see the real prefix, which the unit needs.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_COMPONENTS_ALL cli broker library)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_CLI_PACKAGE_NAME wipecast)
set(CPACK_DEBIAN_CLI_PACKAGE_SECTION net)
set(CPACK_DEBIAN_CLI_PACKAGE_SUGGESTS wipecast-broker)
set(CPACK_DEBIAN_CLI_DESCRIPTION "The command that announces events, listens to them and shows which nodes are behind.")

set(CPACK_DEBIAN_BROKER_PACKAGE_NAME wipecast-broker)
set(CPACK_DEBIAN_BROKER_PACKAGE_SECTION net)
set(CPACK_DEBIAN_BROKER_PACKAGE_DEPENDS "adduser, init-system-helpers (>= 1.60)")
set(CPACK_DEBIAN_BROKER_PACKAGE_RECOMMENDS wipecast)
set(CPACK_DEBIAN_BROKER_DESCRIPTION "The broker, as a systemd service that listens on loopback.")
set(CPACK_DEBIAN_BROKER_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_BROKER_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_LIST_DIR}/)

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libwipecast-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS libzmq3-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SUGGESTS "libboost-dev, libpq-dev, libsqlite3-dev")
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The C++20 headers and static libraries, for CMake and pkg-config.")

include(CPack)
