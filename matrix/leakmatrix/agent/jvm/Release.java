package leakmatrix;

import java.io.File;
import java.net.URL;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Shows which release is on the class path, and that no other copy hides it. */
final class Release {
    private Release() {}

    /**
     * The version of group:artifact, or of openjdk itself. An environment's jars were checked against its lock and
     * named group.artifact-version.jar; elsewhere they have Maven's own names, without the group.
     *
     * @param module a class or a Clojure namespace that must come from that jar; may be empty
     * @param anyName whether the module may instead be anywhere on the class path; the version is then empty
     */
    static String loaded(String artifact, String module, boolean anyName) throws Exception {
        if (artifact.equals("openjdk")) {
            // JDK 8 writes 8.0.472 as 1.8.0_472.
            return System.getProperty("java.version").replaceFirst("^1\\.", "").replace('_', '.');
        }
        String group = artifact.substring(0, Math.max(0, artifact.indexOf(':')));
        String name = artifact.substring(artifact.indexOf(':') + 1);
        Pattern named =
                Pattern.compile("(?:" + Pattern.quote(group + ".") + ")?" + Pattern.quote(name) + "-(\\d.*)\\.jar");
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
            Matcher match = named.matcher(new File(entry).getName());
            if (match.matches()) {
                if (!module.isEmpty()) {
                    checkOrigin(module, new File(entry), group, match.group(1));
                }
                return match.group(1);
            }
        }
        if (anyName && (module.isEmpty() || find(module) != null)) {
            return "";
        }
        throw new Failure("unavailable", (anyName ? module : artifact) + " is not on the class path");
    }

    private static void checkOrigin(String module, File jar, String group, String version) throws Exception {
        URL found = find(module);
        if (found == null) {
            throw new Failure("wrong_release", jar.getName() + " does not hold " + module);
        }
        String origin = new File(found.toURI().getSchemeSpecificPart().split("!/")[0]).getName();
        // A bundle may leave its classes to a sibling of the same release.
        boolean sibling = origin.startsWith(group + ".") && origin.endsWith("-" + version + ".jar");
        if (!sibling && !origin.equals(jar.getName())) {
            throw new Failure("wrong_release", module + " comes from " + origin + ", not from " + jar.getName());
        }
    }

    private static URL find(String module) {
        String path = module.replace('.', '/').replace('-', '_');
        for (String ending : new String[] {".class", "__init.class", ".clj"}) {
            URL found = ClassLoader.getSystemResource(path + ending);
            if (found != null) {
                return found;
            }
        }
        return null;
    }
}
