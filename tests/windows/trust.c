/* Has a Wine prefix trust the certificate in the DER file that it names, until its input ends. */
#include <windows.h>

#include <stdio.h>
#include <wincrypt.h>

int main(int argc, char **argv)
{
    BYTE bytes[8192];
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : NULL;
    const size_t length = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    HCERTSTORE store = CertOpenStore(CERT_STORE_PROV_SYSTEM_W, 0, 0, CERT_SYSTEM_STORE_LOCAL_MACHINE, L"Root");
    const CERT_CONTEXT *added = NULL;

    if (!CertAddEncodedCertificateToStore(store, X509_ASN_ENCODING, bytes, (DWORD)length, CERT_STORE_ADD_ALWAYS,
                                          &added))
        return 1;
    CertControlStore(store, 0, CERT_STORE_CTRL_COMMIT, NULL);
    puts("trusted");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    CertDeleteCertificateFromStore(added);
    return !CertCloseStore(store, 0);
}
