/* cmocka, and the checks that it lacks. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Declares a test, whose name states the behaviour. */
#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_near(value, expected, tolerance) check_near((value), (expected), (tolerance), __FILE__, __LINE__)
#define assert_unknown(value) assert_true(isnan(value))
#define assert_contains(text, part) check_contains((text), (part), __FILE__, __LINE__)

void check_near(double value, double expected, double tolerance, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);
