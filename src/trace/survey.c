#include "trace/survey.h"

#include "model/alloc.h"

#include <stdlib.h>

struct survey survey_take(const struct trace *trace)
{
    struct survey survey = {
        .seat_of_lane = alloc_zeroed(trace->lane_count + 1, sizeof *survey.seat_of_lane),
        .first_seat_of_owner = alloc_zeroed(trace->owner_count + 1, sizeof *survey.first_seat_of_owner),
    };
    uint64_t *devices = alloc_zeroed(trace->owner_count + 1, sizeof *devices);

    for (size_t i = 0; i < trace->lane_count; i++)
        if (trace->lanes[i].device >= 0)
            devices[trace->lanes[i].owner] |= 1ULL << trace->lanes[i].device;
    for (uint32_t owner = 0; owner < trace->owner_count; owner++) {
        for (int device = 0; device < MOST_DEVICES; device++)
            if (devices[owner] >> device & 1)
                *APPEND(survey.seats, survey.seat_count) = (struct seat){ .owner = owner, .device = device };
        survey.first_seat_of_owner[owner + 1] = (uint32_t)survey.seat_count;
    }
    for (size_t i = 0; i < trace->lane_count; i++) {
        const struct trace_lane *lane = &trace->lanes[i];
        uint32_t seat = survey.first_seat_of_owner[lane->owner];

        while (lane->device >= 0 && seat < survey.seat_count && survey.seats[seat].device != lane->device)
            seat++;
        survey.seat_of_lane[i] = seat;
    }
    free(devices);
    return survey;
}

void survey_free(struct survey *survey)
{
    free(survey->seats);
    free(survey->seat_of_lane);
    free(survey->first_seat_of_owner);
}
