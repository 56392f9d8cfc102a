# Installs the CLI, the broker, the embeddable broker and the cluster for tests.

function(install_program target name component)
    install(TARGETS ${target} COMPONENT ${component})
    install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/bash-completion/completions
        RENAME ${name} COMPONENT ${component})
    install_licence(${name} ${component})
    if(CMAKE_CROSSCOMPILING)
        return()  # The man pages come from running the program.
    endif()
    set(pages ${CMAKE_CURRENT_BINARY_DIR}/man/${name})
    install(CODE "
        file(REMOVE_RECURSE [[${pages}]])
        execute_process(COMMAND [[${CMAKE_CURRENT_SOURCE_DIR}/make-man-pages]] [[$<TARGET_FILE:${target}>]] [[${pages}]]
            COMMAND_ERROR_IS_FATAL ANY)" COMPONENT ${component})
    install(DIRECTORY ${pages}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${component})
endfunction()

install_program(wipecast-cli wipecast cli)
install_program(wipecast-broker wipecast-broker broker)
install(FILES ${PROJECT_SOURCE_DIR}/broker/alerts.yml ${PROJECT_SOURCE_DIR}/docs/openapi.json
    DESTINATION ${CMAKE_INSTALL_DATADIR}/wipecast COMPONENT broker)
configure_file(install_service.cmake.in install_service.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install_service.cmake COMPONENT broker)

# An export of its own, so that only those who ask for it need SQLite.
install_library(broker wipecast-broker-targets)
install_library(testing wipecast-broker-targets)
install(EXPORT wipecast-broker-targets NAMESPACE wipecast:: DESTINATION ${config_dir} COMPONENT library)
if(WIPECAST_POSTGRES)
    set(pkgconfig_libpq ", libpq")
endif()
install_pkgconfig(wipecast-broker)
install_pkgconfig(wipecast-testing)
