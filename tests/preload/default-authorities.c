/* Makes libcurl act as the versions do that take a null CAPATH to mean their default. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <stdarg.h>

#undef curl_easy_setopt

/* Every value is a long or a pointer, and those are passed alike. */
CURLcode curl_easy_setopt(CURL *curl, CURLoption option, ...)
{
    CURLcode (*real)(CURL *, CURLoption, ...) = dlsym(RTLD_NEXT, "curl_easy_setopt");
    const void *value;
    va_list arguments;

    va_start(arguments, option);
    value = va_arg(arguments, void *);
    va_end(arguments);
    return real(curl, option, option == CURLOPT_CAPATH && !value ? "/etc/ssl/certs" : value);
}
