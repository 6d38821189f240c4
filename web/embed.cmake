# Writes the page's script and style sheet as C arrays, so that building needs no JavaScript tools.
# The modules are joined into one script, in an order in which each follows those that it imports.
set(WEB_MODULES words dom charts sections report)
set(WEB_VENDOR ${PROJECT_SOURCE_DIR}/vendor/uplot)

function(read_web_file path variable)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

function(as_c_array name text variable)
  string(HEX "${text}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  set(${variable} "const unsigned char ${name}[] = { ${bytes} 0 };\n" PARENT_SCOPE)
endfunction()

function(embed_web output)
  read_web_file(${WEB_VENDOR}/LICENSE licence)
  read_web_file(${WEB_VENDOR}/uPlot.iife.min.js library)
  set(script "/* uPlot: ${licence} */\n${library}")
  foreach(module ${WEB_MODULES})
    read_web_file(${PROJECT_SOURCE_DIR}/web/${module}.js text)
    string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
    string(REPLACE "\nexport " "\n" text "${text}")
    string(APPEND script "${text}")
  endforeach()
  read_web_file(${WEB_VENDOR}/uPlot.min.css library)
  read_web_file(${PROJECT_SOURCE_DIR}/web/page.css text)

  as_c_array(web_script "${script}" script)
  as_c_array(web_style "${library}\n${text}" style)
  file(CONFIGURE OUTPUT ${output} CONTENT "#include \"formats/web.h\"\n${script}${style}")
endfunction()
