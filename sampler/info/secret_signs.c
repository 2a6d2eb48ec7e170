#include "sampler/info/secret_signs.h"

#include <ctype.h>

#include "proc/base/array.h"
#include "proc/base/text.h"

enum { SHORTEST_PASSWORD = 6, SHORTEST_TOKEN = 20 };

/* In lower case, with a slash between its words. */
static char *name_as_words(const char *name, size_t length)
{
    char *lower = text_slice(name, length);
    for (char *c = lower; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) ? tolower((unsigned char)*c) : '/');
    return lower;
}

bool secret_by_name(const char *name, size_t length)
{
    static const char *const endings[] = {
        "token",      "password",    "passwd", "passphrase",    "secret",
        "credential", "credentials", "apikey", "authorization", "cookie"};
    static const char key_kinds[] =
        "api access secret private license auth encryption account client";
    AUTO_FREE char *lower = name_as_words(name, length);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(lower, endings[i]))
            return true;
    if (text_ends_with(lower, "key") && length > 3) {
        size_t stem = length - strlen("key");
        lower[lower[stem - 1] == '/' ? stem - 1 : stem] = '\0';
        return text_in_list(text_basename(lower), key_kinds);
    }
    return text_in_list(text_basename(lower), "pass auth pat") || text_ends_with(lower, "/pwd") ||
           text_ends_with(lower, "accesssignature");
}

struct character_counts {
    size_t lower, upper, digits;
};

static struct character_counts count_characters(const char *text, size_t length)
{
    struct character_counts counts = {0};
    for (size_t i = 0; i < length; i++) {
        counts.lower += islower((unsigned char)text[i]) != 0;
        counts.upper += isupper((unsigned char)text[i]) != 0;
        counts.digits += isdigit((unsigned char)text[i]) != 0;
    }
    return counts;
}

/* Names and dates have separators; random text has a long stretch of letters and digits. */
static bool looks_random(const char *value, size_t length)
{
    for (size_t start = 0, end; start < length; start = end + 1) {
        for (end = start; end < length && !strchr("._,:/", value[end]);)
            end++;
        struct character_counts counts = count_characters(value + start, end - start);
        if (end - start >= SHORTEST_TOKEN && counts.digits && counts.lower + counts.upper > 1)
            return true;
    }
    return false;
}

bool secret_in_query(const char *name, const char *value, size_t value_length)
{
    AUTO_FREE char *lower = name_as_words(name, strlen(name));
    return text_ends_with(lower, "key") || text_ends_with(lower, "signature") ||
           text_in_list(text_basename(lower), "sig hmac jwt authz code ticket session sessionid") ||
           text_ends_with(lower, "accesskeyid") || looks_random(value, value_length);
}

bool secret_by_prefix(const char *word)
{
    static const char *const prefixes[] = {"ghp_", "gho_", "ghs_",  "github_pat_", "glpat-", "hf_",
                                           "sk-",  "AKIA", "xoxb-", "xoxp-",       "eyJ"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!text_after(word, prefixes[i]))
            continue;
        size_t length = strlen(word);
        return length >= SHORTEST_TOKEN && count_characters(word, length).upper > 0 &&
               (!strchr(word, '.') || text_after(word, "eyJ"));
    }
    return false;
}

bool secret_looks_like_password(const char *value, size_t length)
{
    if (length < SHORTEST_PASSWORD || memchr(value, '/', length) || memchr(value, '=', length))
        return false;
    struct character_counts counts = count_characters(value, length);
    return counts.upper > 0 || (counts.lower > 0 && counts.digits > 0);
}

const struct password_option *secret_option_of(const char *program)
{
    static const struct password_option options[] = {
        {"mysql mysqldump mysqladmin mysqlimport mysqlshow mysqlcheck mysqlsh mariadb mariadb-dump "
         "mariadb-admin 7z 7za 7zr 7zz rar unrar",
         'p', false},
        {"sshpass login mongo mongosh mongodump mongorestore mongoimport mongoexport", 'p', true},
        {"zip unzip sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub", 'P', true},
        {"ldapsearch ldapmodify ldapadd", 'w', true},
        {"redis-cli valkey-cli", 'a', true},
        {"openssl", 'k', true},
        {"srun sbatch salloc squeue sinfo", 0, false},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (text_in_list(program, options[i].programs))
            return &options[i];
    return NULL;
}
