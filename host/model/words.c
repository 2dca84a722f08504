#include "model/words.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum { LONGEST_NAME = 40, SHORTEST_TOKEN = 16, SHORTEST_CODE = 3, LARGEST_COMMON_NUMBER = 999 };

static void split_words(const char *text, char words[static LONGEST_NAME + 2])
{
    size_t size = 0;
    for (const char *at = text; *at && size < LONGEST_NAME; at++) {
        unsigned char letter = (unsigned char)*at;
        bool starts_word = isupper(letter) && at > text &&
                           (islower((unsigned char)at[-1]) || isdigit((unsigned char)at[-1]));
        if ((starts_word || !isalnum(letter)) && size && words[size - 1] != '_')
            words[size++] = '_';
        if (isalnum(letter))
            words[size++] = (char)tolower(letter);
    }
    words[size - (size && words[size - 1] == '_')] = '\0';
}

bool name_is_lua_keyword(const char *name)
{
    return st_list_has("and\0break\0do\0else\0elseif\0end\0false\0for\0function\0goto\0if\0in\0"
                       "local\0nil\0not\0or\0repeat\0return\0then\0true\0until\0while\0",
                       name);
}

const char *identifier_from(struct arena *arena, const char *text)
{
    char words[LONGEST_NAME + 2];
    split_words(text, words);
    return arena_printf(arena, "%s%s%s",
                        isalpha((unsigned char)*words) ? ""
                        : *words                       ? "type_"
                                                       : "value",
                        words, name_is_lua_keyword(words) ? "_" : "");
}

bool name_has_word(const char *name, const char *words)
{
    char own[LONGEST_NAME + 2];
    split_words(name, own);
    for (char *rest = own; rest;)
        if (st_list_has(words, strsep(&rest, "_")))
            return true;
    return false;
}

bool text_is_word(const char *text)
{
    size_t capitals = 0, size = 0;
    bool has_lower = false;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++, size++) {
        bool joins = strchr("_-.:/", *at) && size > 1 && isalpha(at[1]) && isalpha(at[2]);
        if (!isalpha(*at) && !joins && *at <= INT8_MAX)
            return false;
        capitals += size && isupper(*at);
        has_lower |= islower(*at) != 0;
    }
    return size && (!has_lower || capitals * 4 <= size + 4);
}

/* Text formats often escape the spaces in free text. */
static bool has_space(const char *text)
{
    return strchr(text, ' ') || strstr(text, "%20");
}

bool text_looks_random(const char *text)
{
    size_t size = strlen(text);
    return size >= SHORTEST_TOKEN && !has_space(text) && !strchr(text, '\n') &&
           !text_is_word(text) && !strstr(text, "://") && utf8_valid_prefix(text, size) == size;
}

bool text_may_hold_secret(const char *text)
{
    ST_EACH (label, "password=\0password:\0passcode:\0passwd=\0pwd=\0token=\0secret=\0key=\0")
        if (strcasestr(text, label))
            return true;
    for (const char *at = text; *at; at += *at != '\0') {
        size_t size = 0, digits = 0;
        for (; isalnum((unsigned char)at[size]); size++)
            digits += isdigit((unsigned char)at[size]) != 0;
        if (size >= SHORTEST_TOKEN && digits && digits < size)
            return true;
        at += size;
    }
    return text_looks_random(text);
}

bool text_is_digits(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

const char *value_as_id(struct arena *arena, const st_value *value)
{
    int64_t whole = 0;
    if (value_type(value) == ST_NUMBER && value->form == NUMBER_DIGITS)
        return value->text;
    return value_int(value, &whole) ? arena_printf(arena, "%" PRId64, whole) : value_text(value);
}

/* A code such as KWXRT has few vowels, unlike a word in capitals. */
static bool is_code_in_capitals(const char *text)
{
    size_t size = strlen(text), vowels = 0;
    for (const char *at = text; *at; at++)
        vowels += strchr("AEIOUY", *at) != NULL;
    return size > SHORTEST_CODE && !text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")] &&
           vowels * 5 < size;
}

bool value_is_distinctive(const st_value *value)
{
    int64_t whole = 0;
    const char *text = value_text(value);
    if (text) {
        char *end = NULL;
        double number = strtod(text, &end);
        if (!*end && !strpbrk(text, "eExX"))
            return text_is_digits(text) &&
                   (number > LARGEST_COMMON_NUMBER || value->size > SHORTEST_CODE);
        return value->size >= SHORTEST_CODE && !has_space(text) &&
               (!text_is_word(text) || is_code_in_capitals(text));
    }
    if (value_type(value) == ST_NUMBER)
        return value->form == NUMBER_DIGITS ||
               (value_int(value, &whole) && whole > LARGEST_COMMON_NUMBER);
    return value_type(value) == ST_OBJECT && value->size > 1;
}
