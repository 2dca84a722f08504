#include "base/hash.h"
#include "model/evidence.h"

enum { LONGEST_KEY = 64, DEEPEST_TEXT = 6 };

static void add_texts(struct map *texts, const st_value *value, const st_value *type, int depth)
{
    if (value_text(value) && value->size <= LONGEST_KEY && !value_equal(value, type))
        map_put(texts, hash_text(0, value->text), 1);
    for (uint64_t i = 0; depth < DEEPEST_TEXT && value_type(value) >= ST_ARRAY && i < value->size;
         i++)
        add_texts(texts, value_at(value, i), type, depth + 1);
}

static void collect_texts(struct model *model)
{
    enum { MOST_PER_PLAYER = 2000 };
    EACH (player, model->recording->players, model->recording->player_count) {
        EACH (one, player->all, MIN(player->count, MOST_PER_PLAYER)) {
            const st_value *request =
                one->sent && one->via != VIA_MESSAGE ? value_at(one->args, 0) : NULL;
            add_texts(&model->texts, request ? value_get(request, "body") : one->args,
                      one->via == VIA_MESSAGE ? type_of_message(model, one) : NULL, 0);
            add_texts(&model->texts, value_get(request, "query"), NULL, 0);
        }
    }
}

void model_learn(struct model *model)
{
    learn_types(model);
    collect_texts(model);
    learn_kinds(model);
    learn_slots(model);
    learn_counters(model);
    learn_origins(model);
    learn_rooms(model);
    learn_players(model);
    learn_login(model);
    learn_actions(model);
}

void model_free(struct model *model)
{
    map_free(&model->texts);
    map_free(&model->sightings);
    arena_free(&model->arena);
}
