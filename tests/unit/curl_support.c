/* Which builds of libcurl the client accepts, by the words in which libcurl describes itself. */
#include "unit.h"

#include "client/curl_support.h"

static struct error err;

static bool accepts(unsigned version_num, const char *tls, bool needs_tls)
{
    const curl_version_info_data library = { .version = "X",
                                             .version_num = version_num,
                                             .ssl_version = tls };

    return curl_support_check(&library, needs_tls, &err);
}

TEST(only_the_tls_library_in_use_counts)
{
    assert_true(accepts(OLDEST_LIBCURL, "OpenSSL/3.0.2", true));
    assert_true(accepts(OLDEST_LIBCURL, "(SecureTransport) LibreSSL/3.3.6", true));
    assert_false(accepts(OLDEST_LIBCURL, "(OpenSSL/3.5.1) GnuTLS/3.8.9", true));
    assert_non_null(strstr(err.text, "GnuTLS/3.8.9"));
}

TEST(a_plain_http_server_needs_no_tls_library)
{
    assert_true(accepts(OLDEST_LIBCURL, NULL, false));
    assert_false(accepts(OLDEST_LIBCURL, NULL, true));
}

TEST(an_older_libcurl_is_refused)
{
    assert_false(accepts(CURL_VERSION_BITS(7, 80, 0), "OpenSSL/3.0.2", false));
    assert_string_equal(err.text, "libcurl X is too old: install 7.81 or later");
}

static bool exists_on_fedora(const char *path)
{
    return strstr(path, "/etc/pki/") == path;
}

TEST(a_file_of_authorities_is_looked_for_only_if_libcurl_names_none)
{
    curl_version_info_data library = { 0 };

    assert_string_equal(curl_support_find_authorities(&library, exists_on_fedora),
                        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem");
    library.cainfo = "/opt/authorities.pem";
    assert_null(curl_support_find_authorities(&library, exists_on_fedora));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_tls_library_in_use_counts),
        cmocka_unit_test(a_plain_http_server_needs_no_tls_library),
        cmocka_unit_test(an_older_libcurl_is_refused),
        cmocka_unit_test(a_file_of_authorities_is_looked_for_only_if_libcurl_names_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
