#define LONGEST 40

// The Levenshtein distance from one query to each word of a dictionary.
__kernel void distances(__global const uchar *words, __global const uchar *lengths,
                        __constant uchar *query, int query_length, __global int *result)
{
    const size_t id = get_global_id(0);
    __global const uchar *word = words + id * LONGEST;
    short row[LONGEST + 1];
    for (int j = 0; j <= query_length; j++)
        row[j] = j;

    for (int i = 0; i < lengths[id]; i++) {
        const uchar letter = word[i];
        short diagonal = row[0]++;
        for (int j = 1; j <= query_length; j++) {
            const short above = row[j];
            if (letter == query[j - 1])
                row[j] = diagonal;
            else
                row[j] = 1 + min(diagonal, min(above, row[j - 1]));
            diagonal = above;
        }
    }
    result[id] = row[query_length];
}
