/* The man page and the shells' completions, printed from the tables that the program itself uses. */
#pragma once

void print_man_page(void);
void print_bash_completion(void);
void print_zsh_completion(void);
void print_fish_completion(void);
