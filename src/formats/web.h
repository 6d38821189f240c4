/* The web folder and its chart library, as strings that the build makes. No script starts anything by itself. */
#pragma once

extern const unsigned char web_script[], web_style[]; /* what both pages have */
extern const unsigned char web_report_script[];
extern const unsigned char web_agent_script[], web_agent_style[];
