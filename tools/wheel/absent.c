// The functions of the libraries that the wheel leaves out (see absent.py) which can be reached.

// JBIG-KIT, for libtiff: a JBIG page fails to decode, with this message.
void jbg_dec_init(void) {}
void jbg_dec_free(void) {}
int jbg_newlen(void) { return 0; }
int jbg_dec_in(void) { return -1; }
const char* jbg_strerror(void) { return "the wheel has no codec for JBIG compression"; }

// libcurl, which CFITSIO starts and stops although it is given no address.
int curl_global_init(void) { return 0; }
void curl_global_cleanup(void) {}
void* curl_easy_init(void) { return 0; }
