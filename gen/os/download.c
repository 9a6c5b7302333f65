#include "os/download.h"

#include "os/file.h"
#include "os/libcurl.h"
#include "os/process.h"

#include <fcntl.h>
#include <unistd.h>

enum { MAX_REDIRECTS = 20, STALL_SECONDS = 60 };

typedef struct {
    const char *path;
    int fd;
    Error *err;
} Saving;

static size_t on_data(char *data, size_t size, size_t count, void *context) {
    const Saving *saving = context;
    bool ok = file_write_all(saving->fd, (Bytes){data, size * count}) ||
              error_system(saving->err, "write", saving->path);
    return ok ? size * count : 0;
}

/* libcurl's own choice of protocols for a redirect has none that reads a local file. */
static bool set_options(const Libcurl *curl, CURL *easy, const char *url, Saving *saving) {
    const char *bundle = env_get(env_get("CURL_CA_BUNDLE") ? "CURL_CA_BUNDLE" : "SSL_CERT_FILE");
    bool ok = true;
    LIBCURL_SET(URL, url);
    LIBCURL_SET(USERAGENT, "cubuild/" CUBUILD_VERSION);
    LIBCURL_SET(NOSIGNAL, 1L);
    LIBCURL_SET(FAILONERROR, 1L);
    LIBCURL_SET(FOLLOWLOCATION, 1L);
    LIBCURL_SET(MAXREDIRS, (long)MAX_REDIRECTS);
    LIBCURL_SET(CONNECTTIMEOUT, (long)STALL_SECONDS);
    LIBCURL_SET(LOW_SPEED_TIME, (long)STALL_SECONDS);
    LIBCURL_SET(LOW_SPEED_LIMIT, 1L);
    LIBCURL_SET(WRITEFUNCTION, on_data);
    LIBCURL_SET(WRITEDATA, saving);
    if (bundle)
        LIBCURL_SET(CAINFO, bundle);
    return ok;
}

/* libcurl's detailed message is not shown, since it may quote the server or a proxy's password. */
static bool receive(const Libcurl *curl, const char *url, Saving *saving) {
    CURL *easy = curl->easy_init();
    CURLcode code = CURLE_FAILED_INIT;
    long status = 0;
    if (easy && set_options(curl, easy, url, saving)) {
        code = curl->easy_perform(easy);
        curl->easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    }
    curl->easy_cleanup(easy);
    switch (code) {
    case CURLE_OK:
    case CURLE_HTTP_RETURNED_ERROR:
        return status == 200 ||
               error_set(saving->err, STATUS_FAILED, "the server answers with status %ld", status);
    case CURLE_WRITE_ERROR:
        return false;
    case CURLE_PARTIAL_FILE:
        return error_set(saving->err, STATUS_FAILED, "the download was cut short");
    default:
        return error_set(saving->err, STATUS_FAILED, "%s", curl->easy_strerror(code));
    }
}

bool download(const char *url, const char *path, Error *err) {
    Libcurl curl;
    if (!libcurl_load(&curl, err))
        return false;
    Saving saving = {path, open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), err};
    if (saving.fd < 0)
        return error_system(err, "write", path);
    /* libcurl may report a write error of its own, for which on_data has left no message. */
    error_set(err, STATUS_FAILED, "cannot write %s", path);
    bool ok = receive(&curl, url, &saving);
    return close(saving.fd) == 0 ? ok : error_system(err, "write", path);
}
