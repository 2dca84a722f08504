/* Tipo's invariants: checks for player states that a correct server never produces. */
#include "tipo.h"

const st_rule tipo_invariants[] = {
    {.name = "hp_negative", .title = "HP is negative"},
    {.name = "team_too_large", .title = "Team is too large"},
    {.name = "fainted_with_hp", .title = "A fainted creature has HP"},
    {.name = "hp_above_max", .title = "HP is above its maximum"},
    {0},
};

static void report(st_ctx *ctx, const char *rule, const struct creature *creature)
{
    st_report(ctx, ST_FINDING(.rule = rule,
                              .description = st_format(
                                  ctx, "Creature %s has %g of %g HP%s", creature->id, creature->hp,
                                  creature->max_hp, creature->fainted ? ", and has fainted" : ""),
                              .metadata = ST_FIELDS(ctx, {"creatureId", st_text(ctx, creature->id)},
                                                    {"hp", st_number(ctx, creature->hp)},
                                                    {"maxHp", st_number(ctx, creature->max_hp)})));
}

void tipo_check_invariants(st_ctx *ctx)
{
    const struct player *player = ctx->agent;
    long long size = (long long)player->team_size, most = player->max_team_size;
    if (size > most)
        st_report(ctx, ST_FINDING(.rule = "team_too_large",
                                  .description = st_format(ctx,
                                                           "The team has %lld creatures, and "
                                                           "the most allowed is %lld",
                                                           size, most),
                                  .metadata = ST_FIELDS(ctx, {"teamSize", st_int(ctx, size)},
                                                        {"maxTeamSize", st_int(ctx, most)})));
    for (uint32_t i = 0; i < player->creatures_kept; i++) {
        const struct creature *creature = &player->team[i];
        if (creature->hp < 0)
            report(ctx, "hp_negative", creature);
        if (creature->fainted && (creature->hp < 0 || creature->hp > 0))
            report(ctx, "fainted_with_hp", creature);
        if (creature->hp > creature->max_hp)
            report(ctx, "hp_above_max", creature);
    }
}
