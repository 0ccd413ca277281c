import java.io.FileReader;
import java.util.Arrays;
import weka.classifiers.Classifier;
import weka.core.Instances;

/** Fits a Weka classifier on an ARFF file, and prints each row's predicted class and then the tree. */
public class WekaTree {
    public static void main(String[] arguments) throws Exception {
        Instances rows = new Instances(new FileReader(arguments[0]));
        rows.setClassIndex(rows.numAttributes() - 1);
        Classifier tree = Classifier.forName(arguments[1], Arrays.copyOfRange(arguments, 2, arguments.length));
        tree.buildClassifier(rows);
        for (int row = 0; row < rows.numInstances(); row++) {
            System.out.print((int) tree.classifyInstance(rows.instance(row)));
        }
        System.out.println();
        System.out.println(tree);
    }
}
