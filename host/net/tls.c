/*
 * TLS on a stream, with the library's trusted certificates. libwebsockets 4.1 cannot do this on a
 * raw connection itself, since it starts the handshake before it has a socket.
 */
#include "base/memory.h"
#include "net/private.h"

/* A Host header names the server too, and may have a port. */
static void expect_name(SSL *tls, const struct endpoint *to)
{
    struct arena arena = {0};
    const char *name = to->host_header && *to->host_header != '['
                           ? arena_copy(&arena, to->host_header, strcspn(to->host_header, ":"))
                           : to->url.host;
    if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), name)) {
        SSL_set_tlsext_host_name(tls, name);
        SSL_set1_host(tls, name);
    }
    arena_free(&arena);
}

void tls_begin(struct connection *connection)
{
    static const unsigned char http[] = "\x08http/1.1";
    SSL *tls = connection->tls = or_out_of_memory(SSL_new(connection->loop->tls_context));
    SSL_set_bio(tls, or_out_of_memory(BIO_new(BIO_s_mem())),
                or_out_of_memory(BIO_new(BIO_s_mem())));
    SSL_set_mode(tls, SSL_MODE_RELEASE_BUFFERS);
    SSL_set_verify(tls, connection->endpoint->insecure ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, NULL);
    expect_name(tls, connection->endpoint);
    if (!connection->transport->is_framed)
        SSL_set_alpn_protos(tls, http, sizeof http - 1);
    SSL_connect(tls);
}

void tls_encrypt(SSL *tls, struct buffer *bytes)
{
    size_t taken = 0;
    for (size_t at = 0;
         at < bytes->size && SSL_write_ex(tls, bytes->data + at, bytes->size - at, &taken);)
        at += taken;
    buffer_truncate(bytes, 0);
    size_t size = BIO_ctrl_pending(SSL_get_wbio(tls));
    if (size)
        BIO_read_ex(SSL_get_wbio(tls), buffer_extend(bytes, size), size, &taken);
}

ssize_t tls_decrypt(SSL *tls, char *plain, size_t room)
{
    ERR_clear_error();
    int got = SSL_read(tls, plain, (int)room);
    return got > 0 ? got : SSL_get_error(tls, got) == SSL_ERROR_WANT_READ ? 0 : -1;
}

void tls_explain_failure(const struct connection *connection, struct error *why)
{
    long verdict =
        connection->endpoint->insecure ? X509_V_OK : SSL_get_verify_result(connection->tls);
    const char *reason = ERR_reason_error_string(ERR_get_error());
    if (verdict != X509_V_OK)
        error_set(why, "the TLS certificate was refused: %s (see --ca-file and --insecure)",
                  X509_verify_cert_error_string(verdict));
    else
        error_set(why, "the TLS handshake failed: %s (if the server has no TLS, use %s)",
                  reason ? reason : "the server hung up", connection->transport->scheme);
}
