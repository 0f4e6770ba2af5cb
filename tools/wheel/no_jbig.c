// Debian's libtiff links JBIG-KIT, which is under the GPL. The wheel has this in its place: the
// functions that libtiff names, and no codec. A JBIG page fails to decode, with the message below.
#include <stdlib.h>

void jbg_dec_init(void) {}
void jbg_dec_free(void) {}
int jbg_newlen(void) { return 0; }
int jbg_dec_in(void) { return -1; }
const char* jbg_strerror(void) { return "the wheel has no codec for JBIG compression"; }

// Called only after a page has been decoded, or to write JBIG, which Voxmill never does.
void jbg_dec_getimage(void) { abort(); }
void jbg_dec_getsize(void) { abort(); }
void jbg_enc_init(void) { abort(); }
void jbg_enc_out(void) { abort(); }
void jbg_enc_free(void) { abort(); }
