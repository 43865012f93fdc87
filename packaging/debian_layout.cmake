# CPack runs this on the staged files, to arrange them as Debian's policy asks.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)

file(RENAME ${share}/doc/nnc/CHANGELOG.md ${share}/doc/nnc/changelog)
file(GLOB pages ${share}/man/man1/*)
execute_process(COMMAND gzip -9n ${share}/doc/nnc/changelog ${pages} COMMAND_ERROR_IS_FATAL ANY)
if(EXISTS ${share}/zsh)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()
