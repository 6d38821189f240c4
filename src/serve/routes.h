/* The agent's answer to each request. */
#pragma once

#include "serve/content.h"
#include "serve/guard.h"

struct evhttp_request;

struct site {
    struct content *content;
    struct guard guard;
};

/* A request_handler, whose context is a struct site. */
void routes_answer(struct evhttp_request *request, void *site);
