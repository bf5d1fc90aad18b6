/* Part of the static build of kubectl why. glibc would load the modules that /etc/nsswitch.conf
 * names, and those of another version of glibc can crash a static program. So names are looked up
 * only in /etc/hosts and in DNS, for which glibc needs no module. */
#include <stdlib.h>

#ifdef __GLIBC__
#include <nss.h>

__attribute__((constructor)) static void use_built_in_name_services(void)
{
    __nss_configure_lookup("hosts", "files dns");
}
#endif
