/* Results as JUnit XML: a testsuite for each configuration. */
#include "test/suite.h"

#include "os/clock.h"
#include "os/file.h"

#define REPLACEMENT "\xEF\xBF\xBD"

/* Readers refuse very long texts, so each output is cut to its end. */
enum { MAX_OUTPUT_BYTES = 256 << 10 };

/* The length of the UTF-8 character at the start of `text`, or 0 when XML cannot hold it. */
static size_t legal_character(Bytes text) {
    uint32_t code;
    size_t len = bytes_first_character(text, &code);
    return code >= ' ' && code != 0xFFFE && code != 0xFFFF ? len : 0;
}

static void put_text(Buf *xml, Bytes text, bool in_attribute) {
    while (text.len) {
        char c = *text.data;
        size_t len = legal_character(text);
        if (c == '\n' && !in_attribute)
            buf_putc(xml, c);
        else if (c && strchr("<>&\"\t\r\n", c))
            buf_printf(xml, "&#%d;", c);
        else
            buf_add(xml, len ? text.data : REPLACEMENT, len ? len : strlen(REPLACEMENT));
        len += !len;
        text = (Bytes){text.data + len, text.len - len};
    }
}

static void put_attribute(Buf *xml, const char *name, const char *value) {
    buf_printf(xml, " %s=\"", name);
    put_text(xml, bytes_of(value), true);
    buf_putc(xml, '"');
}

/* `element` says what went wrong, or is NULL. */
static void put_case(Buf *xml, const Suite *suite, const char *name, const char *element,
                     const TestResult *result) {
    buf_puts(xml, "    <testcase");
    put_attribute(xml, "classname", suite->name);
    put_attribute(xml, "name", name);
    buf_printf(xml, " time=\"%.3f\">\n", (double)result->nanoseconds / SECOND);
    if (element) {
        buf_printf(xml, "      <%s", element);
        put_attribute(xml, "message", result->reason);
        buf_puts(xml, "/>\n");
    }
    Bytes output = result->output;
    if (output.len) {
        size_t cut = output.len > MAX_OUTPUT_BYTES ? output.len - MAX_OUTPUT_BYTES : 0;
        buf_printf(xml, "      <system-out>%s", cut ? "[cubuild: the start is left out]\n" : "");
        put_text(xml, (Bytes){output.data + cut, output.len - cut}, false);
        buf_puts(xml, "</system-out>\n");
    }
    buf_puts(xml, "    </testcase>\n");
}

static void put_totals(Buf *xml, Suites suites) {
    size_t tests = 0, failures = 0, errors = 0, skipped = 0;
    int64_t nanoseconds = 0;
    VEC_EACH (suite, suites) {
        tests += suite->results.len;
        failures += suite->counts[TEST_FAILED];
        skipped += suite->counts[TEST_SKIPPED];
        errors += suite->problem != NULL;
        VEC_EACH (result, suite->results)
            nanoseconds += result->nanoseconds;
    }
    buf_printf(xml,
               " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\">\n",
               tests + errors, failures, errors, skipped, (double)nanoseconds / SECOND);
}

bool suites_write_junit(Arena *arena, Suites suites, const char *path, Error *err) {
    static const char *const ELEMENTS[VERDICT_COUNT] = {NULL, "skipped", "failure"};
    Buf xml = buf_new(arena);
    buf_puts(&xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites");
    put_totals(&xml, suites);
    VEC_EACH (suite, suites) {
        buf_puts(&xml, "  <testsuite");
        put_attribute(&xml, "name", suite->name);
        put_totals(&xml, (Suites){suite, 1, 0});
        if (suite->problem)
            put_case(&xml, suite, "(build)", "error", &(TestResult){.reason = suite->problem});
        VEC_EACH (result, suite->results)
            put_case(&xml, suite, result->name, ELEMENTS[result->verdict], result);
        buf_puts(&xml, "  </testsuite>\n");
    }
    buf_puts(&xml, "</testsuites>\n");
    /* In place where it is a device or a link, such as /dev/stdout. */
    return folder_create_for(path, err) &&
           (file_can_be_replaced(arena, path) ? file_replace : file_write)(path, buf_bytes(&xml),
                                                                           err);
}
