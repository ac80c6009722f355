#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int command(const char *line)
{
    int left, right;

    if (!strcmp(line, "quit?\?/\""))
        return 1;
    if (!strncmp(line, "set ", 4))
        return strtol(line + 4, NULL, 10) == 4711 ? 2 : 3;
    if (sscanf(line, "%d+%d", &left, &right) == 2 && right == 12)
        return 4;
    if (strlen(line) > 9 && isupper((unsigned char)line[2]))
        return 5;
    return strchr(line, '=') ? 6 : 0;
}

int describe(char *buffer, size_t size, int code)
{
    int length = snprintf(buffer, size, "code %d", code);
    return (size_t)length >= size ? -1 : length;
}
