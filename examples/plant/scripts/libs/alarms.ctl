// The alarms of a pumping station.

const int ALARM_NONE = 0;
const int ALARM_WARNING = 1;
const int ALARM_TRIP = 2;

void alarms_raise(string dp, int level, dyn_string &exceptionInfo)
{
  if (dpSetWait(dp + ".alarm.level", level, dp + ".alarm.since", getCurrentTime()) != 0)
    dynAppend(exceptionInfo, "cannot raise the alarm of " + dp);
}
