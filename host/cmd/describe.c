#include "cmd/describe.h"

#include "base/clock.h"
#include "base/text.h"
#include "config/options.h"

static void describe_option(struct console *console, const st_option *option)
{
    console_add(console, STYLE_PLAIN, "    option  %s = %s  ", option->name,
                or_empty(option->default_value));
    console_add(console, STYLE_DIM, "%s (%s", or_empty(option->help),
                option_type_name(option->type));
    if (option->max != 0 && option->type == ST_OPTION_TIME)
        console_add(console, STYLE_DIM, ", %s to %s", time_text((int64_t)option->min).text,
                    time_text((int64_t)option->max).text);
    else if (option->max != 0)
        console_add(console, STYLE_DIM, ", %.15g to %.15g", option->min, option->max);
    console_line(console, STYLE_DIM, ")");
}

static void describe_action(struct console *console, const st_action *action)
{
    console_add(console, STYLE_PLAIN, "    action  %s(", action->name);
    for (const st_param *param = action->params; param && param->name; param++)
        console_add(console, STYLE_PLAIN, "%s%s", param == action->params ? "" : ", ", param->name);
    console_add(console, STYLE_PLAIN, ")  ");
    console_line(console, STYLE_DIM, "%s", or_empty(action->help));
}

void describe_plugin(struct console *console, const struct plugin *plugin, const char *status)
{
    const st_plugin *is = &plugin->is;
    console_add(console, STYLE_BOLD, "  %s", is->name);
    console_add(console, STYLE_PLAIN, "%s%s  %s  ", is->version ? " " : "", or_empty(is->version),
                status);
    console_line(console, STYLE_DIM, "%s", plugin->path);
    if (is->help)
        console_line(console, STYLE_PLAIN, "    %s", is->help);
    for (const st_rule *rule = is->rules; rule && rule->name; rule++) {
        console_add(console, STYLE_PLAIN, "    rule    %s (%s)  ", rule->name,
                    severity_name(rule->severity ? rule->severity : ST_BUG));
        console_line(console, STYLE_DIM, "%s", or_empty(rule->title));
    }
    for (const st_option *option = is->options; option && option->name; option++)
        describe_option(console, option);
    for (const st_action *action = is->actions; action && action->name; action++)
        describe_action(console, action);
    if (is->state_fields)
        console_line(console, STYLE_PLAIN, "    state   %s", is->state_fields);
}
