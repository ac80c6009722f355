// Supervises the pumps of a station.
#uses "alarms"

global bool pumps_inService;

// "dist_1:Pump1.pressure" gives "Pump1".
string pumps_nameOf(string dpe)
{
  if (strpos(dpe, ":") >= 0)
    dpe = strsplit(dpe, ":")[2];
  dyn_string parts = strsplit(dpe, ".");
  if (dynlen(parts) == 0)
    return "";
  return parts[1];
}

int pumps_levelOf(float pressure, bool isRunning)
{
  if (pressure >= 8.5 || (isRunning && pressure < 0.5))
    return ALARM_TRIP;
  return pressure > 7.0 ? ALARM_WARNING : ALARM_NONE;
}

// Gives the number of pumps that it has stopped.
int pumps_supervise(dyn_string &exceptionInfo)
{
  dyn_string pumps = dpNames("*", "Pump");
  int stopped;
  for (int i = 1; i <= dynlen(pumps); i++)
  {
    float pressure;
    bool isRunning;
    if (dpGet(pumps[i] + ".pressure", pressure, pumps[i] + ".running", isRunning) != 0)
      continue;
    int level = pumps_levelOf(pressure, isRunning);
    if (level != ALARM_NONE)
      alarms_raise(pumps[i], level, exceptionInfo);
    if (level == ALARM_TRIP && !pumps_inService)
    {
      dpSet(pumps[i] + ".command", "STOP");
      stopped++;
    }
  }
  return stopped;
}

// Runs a button of the pump's panel.
void pumps_onButton(string command)
{
  switch (command)
  {
    case "START":
    case "STOP":
      dpSet($dp + ".command", command);
      statusText.text = command + " sent to " + $dp;
      break;
    default:
      statusText.backCol = "red";
  }
}
