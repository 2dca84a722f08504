/* A file or a pipe, read piece by piece as UTF-8. It may still be growing. */
#pragma once

#include "base/encoding.h"

/* Set the first four fields, and zero the rest. */
struct input {
    const char *path; /* "-" for standard input */
    bool follow;
    void (*while_waiting)(void *user);
    void *user;

    const char *name; /* for messages */
    int fd;
    bool detected, ended;
    enum encoding encoding;
    struct buffer raw;
    int failure; /* an errno */
};

bool input_open(struct input *input, struct error *error);
/* Appends to `text`, waiting if it must. False at the end, on a failure or when interrupted. */
bool input_more(struct input *input, struct buffer *text);
void input_close(struct input *input);
