#include "cli/token.h"

#include "cli/commands.h"
#include "cli/text_file.h"

#include <string.h>

static const char *take_word(char token[TOKEN_SIZE], const char *text)
{
    static const char blanks[] = " \t\n";
    const char *start = text + strspn(text, blanks);
    size_t length = 0;

    while (start[length] > ' ' && start[length] <= '~')
        length++;
    if (length == 0 || start[length + strspn(start + length, blanks)])
        return *start ? "must hold one word of printable ASCII" : "is empty";
    memcpy(token, start, length);
    token[length] = '\0';
    return NULL;
}

bool token_read(char token[TOKEN_SIZE], const char *path)
{
    struct buffer text = { 0 };
    const char *wrong = text_file_read(&text, path, TOKEN_SIZE - 1);

    if (wrong)
        fail_with("--token-file: cannot read %s: %s", path, wrong);
    else if ((wrong = take_word(token, text.bytes)))
        fail_with("--token-file: %s %s", path, wrong);
    buffer_free(&text);
    return !wrong;
}
