# What is installed beside the program and its plugins, and the packages that hold it all.
set(here ${CMAKE_CURRENT_BINARY_DIR})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(swarmtest-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(swarmtest.pc.in swarmtest.pc @ONLY)
install(FILES swarmtest-config.cmake ${here}/swarmtest-config-version.cmake
        DESTINATION lib/cmake/swarmtest)
install(FILES ${here}/swarmtest.pc DESTINATION lib/pkgconfig)

install(CODE "execute_process(COMMAND bash \"${CMAKE_CURRENT_SOURCE_DIR}/manual.sh\"
                              \"$<TARGET_FILE:swarmtest>\"
                              OUTPUT_FILE \"${here}/swarmtest.1\" RESULT_VARIABLE failed)
              if(failed)
                message(FATAL_ERROR \"The manual page could not be made\")
              endif()")
install(FILES ${here}/swarmtest.1 DESTINATION share/man/man1)
install(FILES swarmtest.bash DESTINATION share/bash-completion/completions RENAME swarmtest)
install(FILES swarmtest.zsh DESTINATION share/zsh/vendor-completions RENAME _swarmtest)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/swarmtest)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/swarmtest.ini
        DESTINATION share/doc/swarmtest)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME swarmtest-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The swarmtest project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libwebsockets loads its event loop at run time, so no scan of the binaries finds that.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libwebsockets-evlib-uv)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, protobuf-compiler")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gcc, nats-server")
include(CPack)
