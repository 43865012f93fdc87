# What is installed. Nothing holds the prefix, so the installed tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(${PROJECT_SOURCE_DIR}/cmake/nncTriple.cmake)
set(built ${CMAKE_CURRENT_BINARY_DIR})

install(TARGETS nnc_runtime nnc_runtime_shared EXPORT nncTargets
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/nnc TYPE INCLUDE)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/nnc)
_nnc_platform(platform)
configure_package_config_file(nncConfig.cmake.in nncConfig.cmake
  INSTALL_DESTINATION ${cmake_folder} PATH_VARS CMAKE_INSTALL_BINDIR NO_SET_AND_CHECK_MACRO)
# The compiler serves a project with pointers of any size.
write_basic_package_version_file(nncConfigVersion.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(EXPORT nncTargets NAMESPACE nnc:: DESTINATION ${cmake_folder})
install(FILES ${built}/nncConfig.cmake ${built}/nncConfigVersion.cmake
  ${PROJECT_SOURCE_DIR}/cmake/nncAddModel.cmake ${PROJECT_SOURCE_DIR}/cmake/nncTriple.cmake
  DESTINATION ${cmake_folder})

file(RELATIVE_PATH pc_to_headers
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_target_property(cxx_libraries nnc_runtime NNC_CXX_LIBRARIES)
list(JOIN cxx_libraries " " cxx_libraries)
configure_file(nnc.pc.in nnc.pc @ONLY)
install(FILES ${built}/nnc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# In the Python package, the command is part of the module.
if(NOT NNC_BUILD_COMPILER OR NNC_PYTHON)
  return()
endif()

install(TARGETS nnc)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
# Only their sources: running the examples leaves data, weights and headers beside them.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples TYPE DOC USE_SOURCE_PERMISSIONS FILES_MATCHING
  REGEX "\\.(c|cpp|cu|md|mjs|net|py)$" PATTERN xor.csv
  REGEX "/examples/(data|voice/package)$" EXCLUDE)

# Installs what nnc-manual writes in `format` as `path`.
function(nnc_install_manual format path)
  cmake_path(GET path FILENAME file)
  cmake_path(GET path PARENT_PATH folder)
  add_custom_command(OUTPUT ${built}/${format}/${file}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${format}
    COMMAND nnc-manual ${format} ${format}/${file}
    DEPENDS nnc-manual VERBATIM)
  add_custom_target(nnc_manual_${format} ALL DEPENDS ${built}/${format}/${file})
  install(FILES ${built}/${format}/${file} DESTINATION ${folder})
endfunction()

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  nnc_install_manual(man ${CMAKE_INSTALL_MANDIR}/man1/nnc.1)
  nnc_install_manual(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions/nnc)
  nnc_install_manual(fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/nnc.fish)
  nnc_install_manual(zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_nnc)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The nnc project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "ahead-of-time compiler for neural networks")
set(CPACK_PACKAGE_DESCRIPTION "\
nnc turns a neural network, written in a small language or exported as ONNX,
into an object file and a C header. It also trains networks.

This package has the compiler, and the runtime library with its headers.")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian_layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++ | c++-compiler")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, graphviz, openmpi-bin")
include(CPack)
