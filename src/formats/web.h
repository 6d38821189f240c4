/* The web folder and its chart library, as strings that the build makes. The script starts nothing by itself. */
#pragma once

extern const unsigned char web_script[], web_style[];
