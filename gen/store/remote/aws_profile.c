#include "store/remote/aws_profile.h"

#include "base/map.h"
#include "base/path.h"
#include "os/file.h"
#include "os/process.h"

#include <ctype.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"

typedef struct {
    const char *path, *text;
} SharedFile;

/* The values of one section, by their names in lower case. One that is indented under a name with
 * no value of its own is called OUTER.INNER. */
typedef struct {
    Map values;
    /* A section may come several times. These are the values of the last part with a key in it,
     * since a session token belongs to the key beside it. */
    const Map *keys;
    bool exists;
} Section;

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static const char *either(const char *first, const char *second) {
    return first ? first : second;
}

static const char *expand_home(Arena *arena, const char *path) {
    const char *rest = path ? str_after(path, "~/") : NULL;
    return rest ? path_join(arena, process_home(arena), rest) : path;
}

/* A file that is not there is empty. */
static bool read_shared(Arena *arena, const char *variable, const char *usual, SharedFile *file,
                        Error *err) {
    *file = (SharedFile){expand_home(arena, either(env_get(variable), usual)), ""};
    Bytes content;
    if (!file_exists(file->path))
        return true;
    if (!file_read(arena, file->path, &content, err))
        return false;
    file->text = either(str_after(content.data, BYTE_ORDER_MARK), content.data);
    return strlen(content.data) == content.len ||
           error_set(err, STATUS_FAILED, "%s is not UTF-8 text", file->path);
}

/* Drops a comment, the blanks around the rest, and then a pair of quotes around that. */
static char *bare(Arena *arena, const char *text, size_t most) {
    size_t len = 0;
    while (len < most && text[len] && !(strchr("#;", text[len]) && len && is_blank(text[len - 1])))
        len++;
    while (len && is_blank(text[len - 1]))
        len--;
    for (; len && is_blank(*text); len--)
        text++;
    bool quoted = len >= 2 && strchr("\"'", *text) && text[len - 1] == *text;
    return quoted ? arena_copy(arena, text + 1, len - 2) : arena_copy(arena, text, len);
}

/* Whether the line that starts with '[' heads [KIND NAME], or [NAME] when `kind` is empty. */
static bool heads(Arena *arena, const char *line, const char *kind, const char *name) {
    const char *rest = str_after(bare(arena, line + 1, strcspn(line + 1, "]")), kind);
    return rest && (!*kind || is_blank(*rest)) && str_eq(bare(arena, rest, SIZE_MAX), name);
}

static void add_section(Arena *arena, SharedFile file, const char *kind, const char *name,
                        Section *section) {
    Map *part = NULL; /* while inside the section */
    const char *outer = NULL;
    size_t outer_indent = 0;
    Strs lines = str_split(arena, file.text, "\r\n");
    VEC_EACH (whole, lines) {
        size_t indent = strspn(*whole, BLANKS);
        const char *line = *whole + indent, *sign = strpbrk(line, "=:");
        if (*line == '[') {
            part = heads(arena, line, kind, name) ? ARENA_NEW(arena, Map) : NULL;
            section->exists |= part != NULL;
            outer = NULL;
        }
        if (!part || !sign || strchr("[#;", *line))
            continue;
        char *key = bare(arena, line, (size_t)(sign - line));
        char *value = bare(arena, sign + 1, SIZE_MAX);
        for (char *c = key; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        if (outer && indent > outer_indent) {
            key = str_format(arena, "%s.%s", outer, key);
        } else {
            outer = *value ? NULL : key;
            outer_indent = indent;
        }
        if (!*value)
            continue;
        map_put(arena, &section->values, key, NULL)->pointer = value;
        map_put(arena, part, key, NULL)->pointer = value;
        if (str_among(key, "aws_access_key_id aws_secret_access_key"))
            section->keys = part;
    }
}

static const char *value_of(const Section *section, const char *key) {
    return map_get(&section->values, key);
}

/* AWS's tools take the first form only with a plug-in, but other services' manuals give it. */
static const char *endpoint_of(const Section *section) {
    return either(value_of(section, "s3.endpoint_url"), value_of(section, "endpoint_url"));
}

/* A slip in a heading must not send to AWS what was meant for another service. */
static bool check_aws_is_meant(Arena *arena, SharedFile config, const char *name,
                               const char *lost_services, Error *err) {
    if (lost_services)
        return error_set(err, STATUS_FAILED, "%s has no [services %s]", config.path, lost_services);
    Section stray = {0};
    add_section(arena, config, "", name, &stray);
    return !endpoint_of(&stray) ||
           error_set(err, STATUS_FAILED,
                     "%s has an endpoint under [%s], which must be [profile %s]", config.path, name,
                     name);
}

static bool read_server(Arena *arena, SharedFile config, const Section *section, const char *name,
                        AwsProfile *profile, Error *err) {
    Section services = {0};
    const char *services_name = value_of(section, "services");
    if (services_name)
        add_section(arena, config, "services", services_name, &services);
    profile->endpoint =
        either(either(env_get("AWS_ENDPOINT_URL_S3"), env_get("AWS_ENDPOINT_URL")),
               either(value_of(&services, "s3.endpoint_url"), endpoint_of(section)));
    profile->region = either(either(env_get("AWS_REGION"), env_get("AWS_DEFAULT_REGION")),
                             value_of(section, "region"));
    profile->ca_file =
        expand_home(arena, either(env_get("AWS_CA_BUNDLE"), value_of(section, "ca_bundle")));
    profile->virtual_hosts =
        str_eq(either(value_of(section, "s3.addressing_style"), ""), "virtual");
    return profile->endpoint ||
           check_aws_is_meant(arena, config, name, services.exists ? NULL : services_name, err);
}

/* All three come from one place, since a token belongs to its key. */
static bool read_credentials(Arena *arena, const Section *section, const char *name,
                             AwsProfile *profile, Error *err) {
    const char *id = env_get("AWS_ACCESS_KEY_ID"), *secret = env_get("AWS_SECRET_ACCESS_KEY");
    const char *token = env_get("AWS_SESSION_TOKEN");
    if (!id != !secret)
        return error_set(err, STATUS_FAILED, "%s is not set",
                         id ? "AWS_SECRET_ACCESS_KEY" : "AWS_ACCESS_KEY_ID");
    const char *place = id ? "AWS_* variables" : str_format(arena, "AWS profile '%s'", name);
    if (!id) {
        const Map *keys = section->keys ? section->keys : &(Map){0};
        id = map_get(keys, "aws_access_key_id");
        secret = map_get(keys, "aws_secret_access_key");
        token = map_get(keys, "aws_session_token");
    }
    if (!id != !secret)
        return error_set(err, STATUS_FAILED, "the %s has no %s", place,
                         id ? "aws_secret_access_key" : "aws_access_key_id");
    const char *all[] = {id, secret, token};
    for (size_t i = 0; i < COUNT(all); i++)
        if (all[i] && strpbrk(all[i], all[i] == secret ? "\r\n" : "\r\n" BLANKS))
            return error_set(err, STATUS_FAILED,
                             "a credential in the %s has a space or a line break", place);
    profile->key_id = id;
    profile->secret = secret;
    profile->session_token = token;
    return true;
}

/* Why one who has credentials for AWS's own tools, or thinks so, has none here. */
static const char *explain_lack(Arena *arena, SharedFile credentials, const Section *section,
                                const char *name) {
    static const char *const WAYS[] = {"role_arn", "sso_session", "sso_start_url",
                                       "credential_process"};
    for (size_t i = 0; i < COUNT(WAYS); i++)
        if (value_of(section, WAYS[i]))
            return str_format(arena, "cubuild does not use the profile's %s", WAYS[i]);
    static const char *const VARIABLES[] = {"AWS_WEB_IDENTITY_TOKEN_FILE",
                                            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
                                            "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"};
    for (size_t i = 0; i < COUNT(VARIABLES); i++)
        if (env_get(VARIABLES[i]))
            return str_format(arena, "cubuild does not use %s", VARIABLES[i]);
    if (!credentials.text[strspn(credentials.text, "\r\n" BLANKS)])
        return NULL;
    return str_format(arena, "%s has no line 'aws_access_key_id = ...' under [%s]",
                      credentials.path, name);
}

bool aws_profile_read(Arena *arena, AwsProfile *profile, Error *err) {
    *profile = (AwsProfile){0};
    const char *name =
        either(either(env_get("AWS_PROFILE"), env_get("AWS_DEFAULT_PROFILE")), "default");
    bool is_default = str_eq(name, "default");
    SharedFile config, credentials;
    bool ok = read_shared(arena, "AWS_CONFIG_FILE", "~/.aws/config", &config, err);
    ok &=
        read_shared(arena, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", &credentials, err);
    Section section = {0};
    if (is_default)
        add_section(arena, config, "", name, &section);
    add_section(arena, config, "profile", name, &section);
    add_section(arena, credentials, "", name, &section);
    ok &= read_server(arena, config, &section, name, profile, ok ? err : NULL);
    if (ok && !section.exists && !is_default)
        return error_set(err, STATUS_FAILED, "the AWS profile '%s' is in neither %s nor %s", name,
                         credentials.path, config.path);
    if (!ok || !read_credentials(arena, &section, name, profile, err))
        return false;
    if (!profile->key_id)
        profile->lack = explain_lack(arena, credentials, &section, name);
    return true;
}
