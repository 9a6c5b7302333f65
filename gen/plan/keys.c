#include "plan/keys.h"

static Digest start_key(const char *kind, const char *version) {
    Digest key = digest_of(bytes_of(version));
    digest_add_str(&key, kind);
    return key;
}

/* Two objects can have the same relative source and output paths: in two projects, or when a build
 * renames its outputs. So without `name`, a relocatable object's seed also covers its code and
 * macros. */
ObjectKeys keys_of_object(const Identity *identity, const char *name, const char *output) {
    Digest seed = {0}, history = start_key("history", "1");
    digest_add_str(&seed, name ? name : identity->source);
    if (!name)
        digest_add_str(&seed, output);
    digest_add_str(&history, identity->source);
    digest_add(&history, seed);
    if (!name && digest_is_set(identity->code)) {
        digest_add(&seed, identity->code);
        VEC_EACH (macro, identity->macros)
            digest_add_str(&seed, *macro);
    }
    return (ObjectKeys){history, (uint32_t)(seed.low % 0x70000000) + 0x10000000};
}

Digest keys_of_command(const Identity *identity, Digest language) {
    Digest key = start_key("command", RESULT_VERSION);
    digest_add(&key, identity->command);
    digest_add(&key, language);
    return key;
}

Digest keys_of_manifest(Digest command, Digest source) {
    digest_add(&command, source);
    return command;
}

Digest keys_of_whole_result(Digest command, Inputs inputs, Bytes output) {
    VEC_EACH (input, inputs)
        digest_add(&command, input->digest);
    digest_add(&command, digest_of(output));
    return command;
}

static Keys add_text(Digest key, Digest exact, Digest loose, bool ignores_lines) {
    Keys keys = {.exact = key};
    digest_add(&keys.exact, exact);
    if (ignores_lines) {
        keys.loose = key;
        digest_add_str(&keys.loose, "loose");
        digest_add(&keys.loose, loose);
    }
    return keys;
}

static Digest start_result_key(const char *kind, const Plan *plan, const ResultInputs *inputs) {
    Digest key = start_key(kind, RESULT_VERSION);
    digest_add(&key, plan->options);
    digest_add(&key, inputs->tools);
    digest_add(&key, inputs->direct_reads);
    digest_add(&key, inputs->language);
    digest_add(&key, inputs->sizes);
    if (plan->holds_folder)
        digest_add(&key, inputs->folder);
    return key;
}

Digest keys_of_sources(Digest command, Inputs inputs) {
    VEC_EACH (input, inputs)
        if (input->listed)
            digest_add(&command, input->digest);
    return command;
}

Keys keys_of_result(const Plan *plan, const ResultInputs *inputs, bool ignores_lines) {
    Digest exact = inputs->sources, loose = {0};
    VEC_EACH (text, inputs->texts) {
        digest_add(&exact, (*text)->exact);
        digest_add(&loose, (*text)->loose);
    }
    return add_text(start_result_key("result", plan, inputs), exact, loose, ignores_lines);
}

Digest keys_of_bare_text(const Plan *plan, const ResultInputs *inputs, Digest bare) {
    Digest key = start_result_key("bare text 1", plan, inputs);
    digest_add(&key, bare);
    return key;
}

Digest keys_of_verdict(const Plan *plan, const ResultInputs *inputs, Digest contexts) {
    Digest key = start_key("verdict 1", RESULT_VERSION);
    digest_add(&key, plan->shared_options);
    digest_add(&key, inputs->tools);
    digest_add(&key, contexts);
    return key;
}

Digest keys_of_context(const Stage *stage, Digest tools, Digest folder) {
    Digest key = start_key("stage", stage->key_version ? stage->key_version : "");
    digest_add(&key, tools);
    digest_add_strs(&key, stage->options);
    digest_add_str(&key, stage->environment ? stage->environment : "");
    if (stage->holds_folder)
        digest_add(&key, folder);
    return key;
}

Keys keys_of_stage(const Stage *stage, Digest context, const StageInputs *inputs,
                   bool ignores_lines) {
    if (stage->needs_essence) {
        Keys keys = {inputs->essence, inputs->essence};
        if (digest_is_set(keys.exact))
            digest_add(&keys.exact, inputs->locale);
        return keys;
    }
    Digest key = context;
    VEC_EACH (file, inputs->files)
        digest_add(&key, *file);
    VEC_EACH (date, inputs->dates)
        digest_add_number(&key, *date);
    if (stage->links)
        digest_add(&key, inputs->direct_reads);
    const Text *text = inputs->text;
    Keys keys =
        text ? add_text(key, text->exact, text->loose, ignores_lines) : (Keys){.exact = key};
    if (digest_is_set(inputs->essence))
        keys.loose = inputs->essence;
    return keys;
}

Digest keys_of_essence(const Stage *stage, Digest tools, Digest essence, Digest language) {
    Digest key = start_key("essence", stage->key_version);
    digest_add(&key, tools);
    digest_add_str(&key, stage->environment ? stage->environment : "");
    digest_add(&key, language);
    digest_add(&key, essence);
    return key;
}

Digest keys_of_probe(Digest context, Digest fingerprint, bool is_renumbered) {
    digest_add_str(&context, is_renumbered ? "renumbered IR" : "IR");
    digest_add(&context, fingerprint);
    return context;
}

Digest keys_choose(Keys keys, bool printed_lines, uint32_t seed) {
    Digest key = digest_is_set(keys.loose) && !printed_lines ? keys.loose : keys.exact;
    if (seed)
        digest_add_number(&key, seed);
    return key;
}

Candidates keys_to_try(Keys keys, uint32_t seed) {
    Candidates candidates = {0};
    for (int printed = !digest_is_set(keys.loose); printed < 2; printed++) {
        for (int seeded = 0; seeded <= (seed != 0); seeded++) {
            candidates.items[candidates.len].key = keys_choose(keys, printed, seeded ? seed : 0);
            candidates.items[candidates.len++].holds_seed = seeded;
        }
    }
    return candidates;
}
