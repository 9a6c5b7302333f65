/* S3's settings, and what replies mean. This only parses: nothing connects to these URLs. */
#include "unit.h"

#include "os/file.h"
#include "store/remote/remote_settings.h"
#include "store/remote/s3_replies.h"

#include <stdlib.h>
#include <unistd.h>

#define URL "CUBUILD_REMOTE_CACHE="
#define KEY "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=hush"
#define FILE_KEY "aws_access_key_id=file\naws_secret_access_key=hush\n"
#define AWS "https://b.s3.us-east-1.amazonaws.com"

/* `access` has the key's id, its secret, the token, the region and the file of certificates. */
static const struct Setting {
    const char *name, *variables[5], *credentials, *config;
    const char *url, *access, *error, *fault, *lack;
} SETTINGS[] = {
    {"with nothing set, a bucket is read unsigned", .url = AWS, .access = "- - - - -"},
    {"the variables",
     {KEY, "AWS_SESSION_TOKEN=t", "AWS_CA_BUNDLE=ca"},
     .access = "id hush t us-east-1 ca"},
    {"cubuild's certificates come first",
     {"AWS_CA_BUNDLE=ca", "CUBUILD_REMOTE_CA=own"},
     .access = "- - - - own"},
    {"another cache's token is not sent", {"CUBUILD_REMOTE_TOKEN=t"}, .access = "- - - - -"},
    {"a prefix is escaped", {URL "s3://b//a b/c++=%~/"}, .url = AWS "/a%20b/c%2B%2B%3D%25~"},
    {"a bucket with a dot goes in the path",
     {URL "s3://b.c/p"},
     .url = "https://s3.us-east-1.amazonaws.com/b.c/p"},
    {"AWS_REGION comes first",
     {"AWS_REGION=a", "AWS_DEFAULT_REGION=b"},
     .url = "https://b.s3.a.amazonaws.com"},
    {"AWS_DEFAULT_REGION comes before the file",
     {"AWS_DEFAULT_REGION=cn-north-1"},
     .config = "[default]\nregion=c",
     .url = "https://b.s3.cn-north-1.amazonaws.com.cn"},
    {"an endpoint", {"AWS_ENDPOINT_URL=http://[::1]:9/s3/"}, .url = "http://[::1]:9/s3/b"},
    {"S3's own endpoint comes first",
     {"AWS_ENDPOINT_URL=http://all.invalid", "AWS_ENDPOINT_URL_S3=https://s3.invalid"},
     .url = "https://s3.invalid/b"},
    {"a profile's endpoint and addressing",
     .config = "[default]\ns3 =\n  addressing_style = virtual\nendpoint_url = https://s3.invalid\n",
     .url = "https://b.s3.invalid"},
    {"a section of services",
     .config = "[default]\nservices = mine\nendpoint_url = http://all.invalid\n[services mine]\ns3 "
               "=\n endpoint_url = http://s3.invalid\nsqs =\n endpoint_url = http://sqs.invalid\n",
     .url = "http://s3.invalid/b"},
    {"an endpoint under the profile's s3",
     .config = "[default]\ns3 =\n  endpoint_url = https://s3.invalid\n",
     .url = "https://s3.invalid/b"},
    {"a missing section of services", .config = "[default]\nservices = typo\n",
     .fault = "has no [services typo]"},
    {"which a variable's endpoint makes needless",
     {"AWS_ENDPOINT_URL=http://s3.invalid"},
     .config = "[default]\nservices = typo\n"},
    {"an endpoint under a heading that lacks its first word",
     {"AWS_PROFILE=ci"},
     "[ci]\n" FILE_KEY,
     "[ci]\nendpoint_url = http://s3.invalid\n",
     .fault = "must be [profile ci]"},
    {"a key that is appended does not take the old token",
     .credentials = "[default]\naws_access_key_id=old\naws_session_token=t\n[default]\n" FILE_KEY,
     .access = "file hush - us-east-1 -"},
    {"single sign-on", .config = "[default]\nsso_session = hush\n", .lack = "sso_session"},
    {"a role in a variable", {"AWS_WEB_IDENTITY_TOKEN_FILE=hush"}, .lack = "not use AWS_WEB"},
    {"a key with no heading", .credentials = FILE_KEY, .lack = "under [default]"},
    {"a key that was meant for a shell",
     .credentials = "[default]\nexport AWS_ACCESS_KEY_ID=hush\n", .lack = "under [default]"},
    {"the variables come before the file, token and all",
     {KEY},
     "[default]\n" FILE_KEY "aws_session_token=t",
     .access = "id hush - us-east-1 -"},
    {"a variable's token does not go with the file's key",
     {"AWS_SESSION_TOKEN=t"},
     "[default]\n" FILE_KEY,
     .access = "file hush - us-east-1 -"},
    {"the two files' credentials are not mixed", .credentials = "[default]\n" FILE_KEY,
     .config = "[default]\naws_access_key_id=old\naws_session_token=t",
     .access = "file hush - us-east-1 -"},
    {"a file saved on Windows, and edited by hand",
     .credentials = "\xef\xbb\xbf[ default ] # mine\r\n; aws_session_token=old\r\n\r\n  "
                    "AWS_Access_Key_ID = file ; new\r\n\taws_secret_access_key\t=\t\"hush#/+=\" "
                    "\r\n#aws_access_key_id=old\r\n[other]\r\naws_session_token=t\r\n",
     .access = "file hush#/+= - us-east-1 -"},
    {"a named profile",
     {"AWS_PROFILE=my ci"},
     "[default]\naws_session_token=t\n[my ci]\n" FILE_KEY,
     "[default]\nregion=a\n[profile \"my ci\"]\nregion=b\nca_bundle=ca\n[my ci]\nregion=c\n",
     .access = "file hush - b ca"},
    {"credentials in the config file", .config = "[profile default]\n" FILE_KEY,
     .access = "file hush - us-east-1 -"},
    {"files in other places",
     {"AWS_SHARED_CREDENTIALS_FILE=~/.aws/config", "AWS_CONFIG_FILE=.aws/credentials",
      "AWS_PROFILE=p"},
     "[profile p]\nregion=r",
     "[p]\n" FILE_KEY,
     .access = "file hush - r -"},
    {"a missing profile", {"AWS_PROFILE=gone"}, .fault = "profile 'gone' is in neither"},
    {"half a key", {"AWS_SECRET_ACCESS_KEY=hush"}, .fault = "AWS_ACCESS_KEY_ID is not set"},
    {"half a key in the file", .credentials = "[default]\naws_access_key_id=file",
     .fault = "has no aws_secret_access_key"},
    {"a line break in a token", {KEY, "AWS_SESSION_TOKEN=hush\n"}, .fault = "line break"},
    {"a file that cannot be read", {"AWS_CONFIG_FILE=."}, .fault = "cannot read"},
    {"no bucket", {URL "s3:///p"}, .error = "must have a bucket's name"},
    {"a key in the URL", {URL "s3://id:hush/1@b"}, .error = "must have a bucket's name"},
    {"a way out of the bucket", {URL "s3://b/../c"}, .error = "'..'"},
    {"a query", {URL "s3://b/p?key=hush"}, .error = "has a '?'"},
    {"an endpoint with no scheme", {"AWS_ENDPOINT_URL=s3.invalid"}, .error = "must be https://"},
    {"a key in the endpoint",
     {"AWS_ENDPOINT_URL=http://id:hush@s3.invalid"},
     .error = "no credentials"},
    {"a region that would change the host", {"AWS_REGION=x.invalid/"}, .error = "must be a name"},
};

static const char *shown(const char *text) {
    return text ? text : "-";
}

/* `text` must contain `part`, or both must be NULL. */
static void assert_text(const char *text, const char *part) {
    if (part ? !text || !strstr(text, part) : text != NULL)
        fail_msg("got \"%s\", expected \"%s\"", shown(text), shown(part));
}

static void forget_variables(void) {
    Strs names = {0};
    for (char **entry = environ; *entry; entry++)
        if (str_among(*entry, "AWS_* CUBUILD_*"))
            VEC_PUSH(arena, &names, arena_copy(arena, *entry, strcspn(*entry, "=")));
    VEC_EACH (name, names)
        unsetenv(*name);
}

static void test_setting(void **state) {
    const struct Setting *row = *state;
    forget_variables();
    setenv("HOME", folder_current(arena), 1);
    putenv(URL "s3://b");
    for (const char *const *variable = row->variables; *variable; variable++)
        putenv((char *)*variable);
    if (row->credentials)
        assert_true(file_replace(".aws/credentials", bytes_of(row->credentials), NULL));
    if (row->config)
        assert_true(file_replace(".aws/config", bytes_of(row->config), NULL));
    RemoteSettings settings;
    Error err = {0};
    assert_text(remote_settings_read(arena, &settings, &err) ? NULL : err.message, row->error);
    assert_text(settings.fault, row->fault);
    assert_text(settings.lack, row->lack);
    assert_null(strstr(shown(settings.lack), "hush"));
    assert_null(strstr(err.message, "hush"));
    assert_null(strstr(shown(settings.fault), "hush"));
    if (row->url)
        assert_string_equal(settings.server.url, row->url);
    HttpAccess got = settings.server.access;
    if (!row->access)
        return;
    assert_string_equal(str_format(arena, "%s %s %s %s %s", shown(got.user), shown(got.password),
                                   shown(got.token), shown(got.region), shown(got.ca_file)),
                        row->access);
    assert_int_equal(settings.read_only, !got.user);
}

#define PAGE(code, rest) "<Error><Code>" code "</Code><Token-0>hush</Token-0>" rest "</Error>"

static const struct Reply {
    const char *name;
    HttpJudge *judge;
    TransferMethod method;
    int status;
    const char *page;
    TransferResult result;
    const char *reason;
} REPLIES[] = {
    {"204 is a miss", http_judge, TRANSFER_GET, 204, "", .result = TRANSFER_ABSENT},
    {"204 is a miss for HEAD too", http_judge, TRANSFER_HAS, 204, "", .result = TRANSFER_ABSENT},
    {"204 is a good upload", http_judge, TRANSFER_PUT, 204, "", .result = TRANSFER_DONE},
    {"429 is tried again", http_judge, TRANSFER_GET, 429, "", TRANSFER_BUSY, "429"},
    {"503 is tried again", http_judge, TRANSFER_PUT, 503, "", TRANSFER_BUSY, "503"},
    {"400 refuses one upload", http_judge, TRANSFER_PUT, 400, "", TRANSFER_REJECTED, "400"},
    {"400 fails a look-up", http_judge, TRANSFER_GET, 400, "", TRANSFER_FAILED, "400"},
    {"403 is no miss elsewhere", http_judge, TRANSFER_GET, 403, "", TRANSFER_FAILED, "403"},
    {"a missing key", s3_judge, TRANSFER_GET, 404, PAGE("NoSuchKey", ""),
     .result = TRANSFER_ABSENT},
    {"a missing bucket", s3_judge, TRANSFER_GET, 404, PAGE("NoSuchBucket", ""), TRANSFER_FAILED,
     "the bucket does not exist"},
    {"a denied look-up may be a miss", s3_judge, TRANSFER_GET, 403, PAGE("AccessDenied", ""),
     .result = TRANSFER_HIDDEN},
    {"unless the right to read is named", s3_judge, TRANSFER_GET, 403,
     PAGE("AccessDenied", "s3:GetObject"), TRANSFER_FAILED, "access is denied"},
    {"a denied HEAD leads to the upload", s3_judge, TRANSFER_HAS, 403, "",
     .result = TRANSFER_ABSENT},
    {"a denied upload", s3_judge, TRANSFER_PUT, 403, PAGE("AccessDenied", ""), TRANSFER_FAILED,
     "access is denied"},
    {"a proxy's 403", s3_judge, TRANSFER_GET, 403, "Forbidden", TRANSFER_FAILED, "403"},
    {"an expired token stops all uploads", s3_judge, TRANSFER_PUT, 400, PAGE("ExpiredToken", ""),
     TRANSFER_FAILED, "have expired"},
    {"the right region is named", s3_judge, TRANSFER_GET, 400,
     PAGE("AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>"), TRANSFER_FAILED,
     "region, which is eu-west-1"},
    {"but not when it is no name", s3_judge, TRANSFER_GET, 301,
     PAGE("PermanentRedirect", "<Region>\033hush</Region>"), TRANSFER_FAILED, "region (HTTP"},
    {"an unknown code is not quoted", s3_judge, TRANSFER_GET, 400, "<Code>hush", TRANSFER_FAILED,
     "400"},
    {"an internal error is tried again", s3_judge, TRANSFER_PUT, 500, PAGE("InternalError", ""),
     TRANSFER_BUSY, "500"},
};

static void test_reply(void **state) {
    const struct Reply *row = *state;
    HttpVerdict got = row->judge(arena, (HttpReply){row->method, row->status, bytes_of(row->page)});
    assert_int_equal(got.result, row->result);
    assert_text(got.reason, row->reason);
    assert_null(strstr(shown(got.reason), "hush"));
}

int main(void) {
    Arena *list = arena_new();
    VEC(struct CMUnitTest) tests = {0};
    ADD_ISOLATED_ROWS(list, tests, SETTINGS, test_setting);
    ADD_ISOLATED_ROWS(list, tests, REPLIES, test_reply);
    int failed = _cmocka_run_group_tests("s3", tests.items, tests.len, NULL, NULL);
    arena_free(list);
    return failed;
}
