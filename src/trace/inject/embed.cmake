# Run with -P: writes the file LIBRARY as the C array of image.h, into OUTPUT.
file(READ ${LIBRARY} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "#include \"trace/inject/image.h\"
const unsigned char tracer_image[] = { ${bytes} };
const size_t tracer_image_size = sizeof tracer_image;
")
