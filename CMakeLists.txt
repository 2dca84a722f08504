cmake_minimum_required(VERSION 3.18)
file(STRINGS host/base/version.h version REGEX SWARMTEST_VERSION)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(swarmtest VERSION ${version} LANGUAGES C
        DESCRIPTION "Finds bugs in multiplayer servers by playing them with many agents")

option(SWARMTEST_TESTS "Build the unit tests, which need Criterion" OFF)
option(SWARMTEST_WERROR "Treat warnings in the source as errors" OFF)
option(SWARMTEST_NATS "Build workers, if libnats is there" ON)
option(SWARMTEST_FUZZ "Build the fuzzer, with clang and the tests" OFF)
set(SWARMTEST_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
set(CMAKE_SHARED_MODULE_PREFIX "")

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(cjson REQUIRED IMPORTED_TARGET libcjson)
pkg_check_modules(inih REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(websockets REQUIRED IMPORTED_TARGET libwebsockets libuv libssl libcrypto zlib)
pkg_check_modules(enet REQUIRED IMPORTED_TARGET libenet)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(lua REQUIRED IMPORTED_TARGET lua5.4)
pkg_check_modules(msgpack REQUIRED IMPORTED_TARGET msgpack)
pkg_check_modules(nats IMPORTED_TARGET libnats)

add_compile_definitions(_GNU_SOURCE)
include_directories(sdk)
add_link_options(-Wl,--as-needed)
if(SWARMTEST_SANITIZE)
  add_compile_options(-fsanitize=${SWARMTEST_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SWARMTEST_SANITIZE})
endif()

if(SWARMTEST_FUZZ)
  # Loops over empty arrays add 0 to NULL, which gcc and clang define and C11 does not.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow -O1 -gline-tables-only)
endif()

# Added before the warnings below, which are for the source alone.
if(SWARMTEST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
                    -Wmissing-prototypes -Wformat=2 $<$<BOOL:${SWARMTEST_WERROR}>:-Werror>)

# Builds every .c file in `folder` as DESTINATION/NAME.so, with nothing from the host.
function(add_plugin name folder destination)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(${name} MODULE ${sources})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                                           ${CMAKE_BINARY_DIR}/${destination})
  install(TARGETS ${name} DESTINATION lib/swarmtest/${destination})
endfunction()

# Keeps a copy of each matching file beside the program, which looks for it there.
function(copy_to_build pattern destination)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  foreach(file IN LISTS files)
    get_filename_component(name ${file} NAME)
    configure_file(${file} ${CMAKE_BINARY_DIR}/${destination}/${name} COPYONLY)
  endforeach()
  string(REGEX REPLACE "^sdk" "include/swarmtest" installed ${destination})
  string(REGEX REPLACE "^adapters" "lib/swarmtest/adapters" installed ${installed})
  install(FILES ${files} DESTINATION ${installed})
endfunction()

# Compiles each matching file into `target`, as {name, text} pairs in `table`, closed by NULLs.
function(embed_files target table pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  foreach(file IN LISTS files)
    get_filename_component(name ${file} NAME)
    string(MAKE_C_IDENTIFIER ${table}_${name} symbol)
    string(APPEND texts "__asm__(\".pushsection .rodata\\n${symbol}: .incbin \\\"${file}\\\"\\n"
           ".byte 0\\n.popsection\");\n"
           "extern const char ${symbol}[] __attribute__((visibility(\"hidden\")));\n")
    string(APPEND pairs "{\"${name}\", ${symbol}}, ")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${table}.c)
  file(CONFIGURE OUTPUT ${source} CONTENT "${texts}const char *const ${table}[][2] = {${pairs}{0, 0}};\n")
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${files}")
  target_sources(${target} PRIVATE ${source})
endfunction()

add_subdirectory(sdk ${CMAKE_BINARY_DIR}/objects/sdk)
add_subdirectory(host ${CMAKE_BINARY_DIR}/objects/host)
add_subdirectory(plugins ${CMAKE_BINARY_DIR}/objects/plugins)
add_subdirectory(adapters ${CMAKE_BINARY_DIR}/objects/adapters)
add_subdirectory(host/packaging ${CMAKE_BINARY_DIR}/objects/packaging)
