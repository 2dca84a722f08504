#include "app/flags.h"

#include "base/suggest.h"
#include "base/text.h"

struct flag {
    const char *section;
    const st_option *option;
};

static const st_option common_flags[] = {
    {.name = "config", .help = "FILE\tThe INI file (./swarmtest.ini, if present)"},
    {.name = "set", .help = "SECTION.KEY=VALUE\tOverride any INI key; repeatable"},
    {0},
};

static bool is_flag(const struct flag_group *group, const st_option *option)
{
    return !group->only || st_list_has(group->only, option->name);
}

static const char *spelling(struct arena *arena, const st_option *option)
{
    char *flag = arena_printf(arena, "--%s", option->name);
    for (char *at = flag; (at = strchr(at, '_'));)
        *at = '-';
    return flag;
}

static bool find_in(const struct flag_group *group, struct arena *arena,
                    struct suggestion *suggestion, struct flag *flag)
{
    for (const st_option *option = group->table; option->name; option++) {
        if (!is_flag(group, option))
            continue;
        const char *known = spelling(arena, option);
        *flag = (struct flag){group->section, option};
        if (strcmp(known, suggestion->typed) == 0)
            return true;
        suggest(suggestion, known);
    }
    return false;
}

static bool find_flag(const struct command *command, struct arena *arena, const char *typed,
                      struct flag *flag, struct error *error)
{
    struct suggestion suggestion = {.typed = typed};
    for (const struct flag_group *group = command->groups; group->table; group++)
        if (find_in(group, arena, &suggestion, flag))
            return true;
    return find_in(&(struct flag_group){.table = common_flags}, arena, &suggestion, flag) ||
           fail_unknown(error, "flag", &suggestion);
}

static bool take_flag(struct command_line *line, const struct command *command, char ***argument,
                      struct error *error)
{
    char *value = arena_strdup(&line->flags.arena, **argument), *typed = strsep(&value, "=");
    struct flag flag = {0};
    if (!find_flag(command, &line->flags.arena, typed, &flag, error))
        return false;
    if (!value && flag.option->type == ST_OPTION_BOOL)
        value = "on";
    else if (!value && (!(value = *++*argument) || text_starts_with(value, "--")))
        return fail(error, "%s needs a value", typed);

    if (flag.section)
        settings_add(&line->flags,
                     (struct setting){flag.section, flag.option->name, value, typed, NULL});
    else if (strcmp(flag.option->name, "config") == 0)
        line->config = value;
    else
        return settings_add_assignment(&line->flags, value, error);
    return true;
}

bool command_line_parse(struct command_line *line, const struct command *command, int argc,
                        char **argv, struct error *error)
{
    line->argc = argc;
    line->argv = argv;
    for (char **argument = argv; argument < argv + argc; argument++) {
        const char *text = *argument;
        if (strcmp(text, "--help") == 0 || strcmp(text, "-h") == 0) {
            line->wants_help = true;
            return true;
        }
        if (text[0] == '-' && text[1]) {
            if (!take_flag(line, command, &argument, error))
                return false;
        } else if (command->operand_count && !line->operand) {
            line->operand = text;
        } else if (command->operand_count > 1 && !line->second_operand) {
            line->second_operand = text;
        } else if (strstr(text, "://")) {
            return fail(error, "unexpected argument; give the server as --url URL");
        } else {
            return fail(error, "unexpected argument \"%.80s\"; see --help", text);
        }
    }
    return true;
}

static void print_flags(const struct flag_group *group)
{
    struct arena arena = {0};
    for (const st_option *option = group->table; option->name; option++) {
        if (!is_flag(group, option))
            continue;
        int value_size = (int)strcspn(option->help, "\t");
        printf("  %-28s %s",
               arena_printf(&arena, "%s %.*s", spelling(&arena, option), value_size, option->help),
               option->help + value_size + 1);
        if (option->default_value)
            printf(" (%s)", option->default_value);
        putchar('\n');
    }
    arena_free(&arena);
}

void command_print_help(const struct command *command)
{
    printf("%s\n", command->usage);
    for (const struct flag_group *group = command->groups; group->table; group++)
        print_flags(group);
    print_flags(&(struct flag_group){.table = common_flags});
}
