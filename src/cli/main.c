#include "cli/commands.h"
#include "os/thread.h"
#include "sources/demo/demo.h"

static int list_scenarios(void)
{
    struct buffer out = { 0 };

    for (size_t i = 0; demo_scenario_name(i); i++)
        buffer_printf(&out, "%s\n", demo_scenario_name(i));
    return print_and_return(&out, 0);
}

static int run(const struct options *options)
{
    struct buffer out = { 0 };

    if (options->help)
        return command_help(options);
    if (options->demo && text_equal(options->demo, "list"))
        return list_scenarios();
    if (!options->version)
        return options->command->run(options);
    buffer_text(&out, "gpuwhy " GPUWHY_VERSION "\n");
    return print_and_return(&out, 0);
}

int main(int argc, char **argv)
{
    struct options options;
    char error[400];
    const int code = options_parse(&options, argc, argv, error, sizeof error) ? run(&options) : fail_with("%s", error);

    options_free(&options);
    os_exit(code);
}
