#include "unit.h"

#include "formats/secrets.h"
#include "model/alloc.h"

static void assert_masked(const char *command, const char *expected)
{
    struct buffer out = { 0 };

    secrets_mask(&out, command);
    assert_string_equal(out.bytes, expected);
    buffer_free(&out);
}

TEST(secrets_are_masked_however_they_are_passed)
{
    static const char *const cases[][2] = {
        { "vllm serve --api-key s3cr3t --port 80", "vllm serve --api-key *** --port 80" },
        { "x --hf_token=s3cr3t -password s3cr3t", "x --hf_token=*** -password ***" },
        { "env WANDB_API_KEY=s3cr3t PGPASSWORD=s3cr3t x", "env WANDB_API_KEY=*** PGPASSWORD=*** x" },
        { "jupyter --ServerApp.token='two words' y", "jupyter --ServerApp.token='***' y" },
        { "x logger.apiKey=s3cr3t", "x logger.apiKey=***" },
        { "x --db=postgres://me:s3:cr@3t@host/db", "x --db=postgres://me:***@host/db" },
        { "x s3://me:s3/cr+3t@bucket/a", "x s3://me:***@bucket/a" },
        { "x redis://:s3cr3t@host", "x redis://:***@host" },
        { "vllm serve --api-key s3cr3t second-s3cr3t org/model-7b", "vllm serve --api-key *** org/model-7b" },
        { "env SECRET_KEY_BASE=s3cr3t x --creds me:s3cr3t", "env SECRET_KEY_BASE=*** x --creds ***" },
        { "x https://host/a?sig=s3cr3t&b=1", "x https://host/a?sig=***&b=1" },
        { "x -H Authorization: Bearer s3cr3t y", "x -H Authorization: Bearer *** y" },
        { "x --config {\"secret\": \"s3cr3t\",\"n\":1}", "x --config {\"secret\": \"***\",\"n\":1}" },
        { "x hf_aaaaBBBBccccDDDDeeee1234 y", "x *** y" },
        { "x --url=https://aaaaBBBBccccDDDDeeee1234@host/r", "x --url=https://***@host/r" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_masked(cases[i][0], cases[i][1]);
        assert_masked(cases[i][1], cases[i][1]);
    }
}

TEST(what_only_looks_like_a_secret_stays)
{
    static const char *const commands[] = {
        "x --max-tokens 512 --tokenizer gpt2 --max_new_tokens=5",
        "x --password-file /run/pw --monkey see --bypass on",
        "x --use-auth-token --lr 0.1",
        "python hf_finetune_language_model.py sk-learn-baseline-number-two",
        "x http://host:8080/@me docker://host:5000/image@sha256:1 http://[::1]:80/a@b",
        "git clone ssh://git@host/repo token",
        "",
    };

    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_masked(commands[i], commands[i]);
}

TEST(a_hint_that_quotes_part_of_a_command_is_masked_too)
{
    struct snapshot *snapshot = snapshot_new();
    struct hint hint = { .evidence = { { .msg = "pid 7 holds it: x --db=pg://me:s3cr" } }, .evidence_count = 1 };
    struct masked_report masked;

    snapshot_add_proc(snapshot, 7, 0)->cmd = "x --db=pg://me:s3cr3t@host";

    const struct report *shown = secrets_hide(&masked, &(struct report){ snapshot, .hints = &hint, .hint_count = 1 });

    assert_string_equal(shown->hints[0].evidence[0].msg, "pid 7 holds it: x --db=pg://me:***@host");
    assert_string_equal(shown->snapshot->procs[0].cmd, "x --db=pg://me:***@host");
    assert_contains(snapshot->procs[0].cmd, "s3cr3t");
    secrets_release(&masked);
    snapshot_release(snapshot);
}

TEST(so_is_a_hint_whose_process_has_ended)
{
    struct snapshot *snapshot = snapshot_new();
    struct hint hint = { .evidence = { { .msg = "pid 7 holds it: x --token s3cr3t" } }, .evidence_count = 1 };
    struct masked_report masked;
    const struct report *shown = secrets_hide(&masked, &(struct report){ snapshot, .hints = &hint, .hint_count = 1 });

    assert_string_equal(shown->hints[0].evidence[0].msg, "pid 7 holds it: x --token ***");
    secrets_release(&masked);
    snapshot_release(snapshot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_masked_however_they_are_passed),
        cmocka_unit_test(what_only_looks_like_a_secret_stays),
        cmocka_unit_test(a_hint_that_quotes_part_of_a_command_is_masked_too),
        cmocka_unit_test(so_is_a_hint_whose_process_has_ended),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
