#include "store/remote/aws_profile.h"

#include "base/path.h"
#include "os/process.h"
#include "store/remote/aws_file.h"

#define BLANKS " \t"

static const char *either(const char *first, const char *second) {
    return first ? first : second;
}

static const char *expand_home(Arena *arena, const char *path) {
    const char *rest = path ? str_after(path, "~/") : NULL;
    return rest ? path_join(arena, process_home(arena), rest) : path;
}

static bool read_shared(Arena *arena, const char *variable, const char *usual, AwsFile *file,
                        Error *err) {
    return aws_file_read(arena, expand_home(arena, either(env_get(variable), usual)), file, err);
}

static const char *value_of(const AwsSection *section, const char *key) {
    return map_get(&section->values, key);
}

/* AWS's tools take the first form only with a plug-in, but other services' manuals give it. */
static const char *endpoint_of(const AwsSection *section) {
    return either(value_of(section, "s3.endpoint_url"), value_of(section, "endpoint_url"));
}

/* A slip in a heading must not send to AWS what was meant for another service. */
static bool check_aws_is_meant(Arena *arena, AwsFile config, const char *name,
                               const char *lost_services, Error *err) {
    if (lost_services)
        return error_set(err, STATUS_FAILED, "%s has no [services %s]", config.path, lost_services);
    AwsSection stray = {0};
    aws_file_add_section(arena, config, "", name, &stray);
    return !endpoint_of(&stray) ||
           error_set(err, STATUS_FAILED,
                     "%s has an endpoint under [%s], which must be [profile %s]", config.path, name,
                     name);
}

static bool read_server(Arena *arena, AwsFile config, const AwsSection *section, const char *name,
                        AwsProfile *profile, Error *err) {
    AwsSection services = {0};
    const char *services_name = value_of(section, "services");
    if (services_name)
        aws_file_add_section(arena, config, "services", services_name, &services);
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
static bool read_credentials(Arena *arena, const AwsSection *section, const char *name,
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
static const char *explain_lack(Arena *arena, AwsFile credentials, const AwsSection *section,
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
    AwsFile config, credentials;
    bool ok = read_shared(arena, "AWS_CONFIG_FILE", "~/.aws/config", &config, err);
    ok &=
        read_shared(arena, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", &credentials, err);
    AwsSection section = {0};
    if (is_default)
        aws_file_add_section(arena, config, "", name, &section);
    aws_file_add_section(arena, config, "profile", name, &section);
    aws_file_add_section(arena, credentials, "", name, &section);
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
