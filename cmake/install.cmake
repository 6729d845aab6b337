# Installs the component `program`: clrlens, the man page and completions that it prints, and deploy/.
include(GNUInstallDirs)

# install_output(PATH ARGUMENT...): what clrlens prints for these arguments, as a file.
function(install_output path)
  get_filename_component(name ${path} NAME)
  get_filename_component(folder ${path} DIRECTORY)
  set(file ${PROJECT_BINARY_DIR}/generated/${name})
  add_custom_command(OUTPUT ${file} COMMAND clrlens ${ARGN} > ${file} DEPENDS clrlens VERBATIM)
  target_sources(generated PRIVATE ${file})
  install(FILES ${file} DESTINATION ${folder} COMPONENT program)
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
add_custom_target(generated ALL)

install(TARGETS clrlens COMPONENT program)
install_output(${CMAKE_INSTALL_MANDIR}/man1/clrlens.1 manual)
install_output(${CMAKE_INSTALL_DATADIR}/bash-completion/completions/clrlens completion bash)
install_output(${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_clrlens completion zsh)
install_output(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/clrlens.fish completion fish)
install(FILES deploy/systemd/clrlens.service DESTINATION lib/systemd/system COMPONENT program)
install(DIRECTORY deploy/grafana deploy/helm deploy/prometheus
        DESTINATION ${CMAKE_INSTALL_DATADIR}/clrlens COMPONENT program)
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
