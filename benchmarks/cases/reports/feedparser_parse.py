# kurtmckee/feedparser issue 287: the peak RSS rises over the first parses of one feed
import resource
import feedparser

feed = "<rss version='2.0'><channel>%s</channel></rss>" % ("<item><title>a &lt;b&gt;title</title></item>" * 20)
peaks = []
for _ in range(100):
    feedparser.parse(feed)
    peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
for peak in peaks[::10]:
    print(peak)
